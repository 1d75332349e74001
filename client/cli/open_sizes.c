#include "client/cli/open_sizes.h"

#include <string.h>

#include "client/cli/npy.h"

// Networks that halve their picture five times and then double it may need sides that it divides.
enum { COARSEST_STRIDE = 32 };

static bool has_shape_option(const struct options *options, size_t index,
                             const armcld_tensor *input)
{
    for (size_t i = 0; i < options->input_shapes.count; i++) {
        const char *name = options->input_shapes.items[i].name;
        if (name ? strcmp(name, armcld_tensor_name(input)) == 0 : index == 0)
            return true;
    }
    return false;
}

// Whether the input has open sizes, and the shape differs from it nowhere else.
static bool fills_open_sizes(const struct array *given, const armcld_tensor *input)
{
    const struct array stated = array_of_tensor(input);
    bool has_open = false;
    for (size_t axis = 0; axis < given->rank && axis < stated.rank; axis++) {
        has_open |= armcld_tensor_axis_is_open(input, axis);
        if (given->dims[axis] != stated.dims[axis] && !armcld_tensor_axis_is_open(input, axis))
            return false;
    }
    return given->rank == stated.rank && has_open;
}

static void fill_axis(const armcld_tensor *input, size_t axis, int size, int multiple,
                      struct array *shape)
{
    if (armcld_tensor_axis_is_open(input, axis))
        shape->dims[axis] = (int64_t)(size + multiple - 1) / multiple * multiple;
}

static bool shape_for_photo(const struct file *file, const armcld_tensor *input, int multiple,
                            struct array *shape)
{
    CLEANUP(image_free) struct image photo = {0};
    *shape = array_of_tensor(input);
    if ((shape->rank != 3 && shape->rank != 4) || !photo_has_magic(file) ||
        !photo_decode(file, &photo))
        return false;
    const size_t last = shape->rank - 1, first = last - 2;
    const bool channels_last = !armcld_tensor_axis_is_open(input, last) &&
                               (shape->dims[last] == 1 || shape->dims[last] == IMAGE_CHANNELS);
    fill_axis(input, 0, 1, 1, shape);
    fill_axis(input, channels_last ? last : first, IMAGE_CHANNELS, 1, shape);
    fill_axis(input, first + !channels_last, photo.height, multiple, shape);
    fill_axis(input, first + !channels_last + 1, photo.width, multiple, shape);
    return true;
}

// Says whether there was any shape to set. A model that works as it is keeps its own size for a
// photo. A file that does not fit is left for inputs_convert to report.
static bool set_shapes(const struct options *options, const struct inputs *inputs,
                       const armcld_model *model, bool is_refused, int multiple,
                       armcld_graph *graph)
{
    bool adopted = false;
    for (size_t i = 0; i < inputs->file_count && i < armcld_model_input_count(model); i++) {
        const armcld_tensor *input = armcld_model_input(model, i);
        const struct array stated = array_of_tensor(input);
        const struct file *file = &inputs->files[i];
        struct array given;
        if (!has_shape_option(options, i, input) &&
            (npy_describe(file->bytes, file->size, &given) ||
             (is_refused && shape_for_photo(file, input, multiple, &given))) &&
            fills_open_sizes(&given, input) && (is_refused || !array_same_shape(&given, &stated))) {
            armcld_graph_set_input_shape_at(graph, i, given.rank, given.dims);
            adopted = true;
        }
    }
    return adopted;
}

bool describe_for_inputs(const struct options *options, const struct inputs *inputs,
                         armcld_client *client, armcld_graph *graph, armcld_model **model)
{
    armcld_error verdict = armcld_describe(client, graph, model);
    const bool is_refused = verdict != ARMCLD_OK;
    if (*model && (is_refused || !options->batch) &&
        set_shapes(options, inputs, *model, is_refused, 1, graph)) {
        armcld_model_free(*model);
        verdict = armcld_describe(client, graph, model);
        if (verdict && is_refused && *model && inputs->photo.pixels &&
            set_shapes(options, inputs, *model, true, COARSEST_STRIDE, graph)) {
            armcld_model_free(*model);
            verdict = armcld_describe(client, graph, model);
        }
    }
    problem.code = ARMCLD_OK;
    return check(verdict);
}
