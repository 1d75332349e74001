// The operators that read a shape, or make a tensor to fill one.
#include <math.h>
#include <string.h>

#include "daemon/import/tflite/translations.h"
#include "daemon/ops/tensor/elementwise.h"

static bool can_hold_sizes(struct operation *operation, const struct model_tensor *tensor,
                           unsigned other_types)
{
    return require_type(operation, tensor, TYPE_BIT(INT32) | TYPE_BIT(INT64) | other_types) &&
           import_is_building(operation->importer);
}

static void store_number(void *data, int64_t index, int type, double value)
{
    if (type == TYPE_FLOAT32)
        ((float *)data)[index] = (float)value;
    else if (type == TYPE_INT32)
        ((int32_t *)data)[index] = (int32_t)fmin(fmax(value, INT32_MIN), INT32_MAX);
    else
        ((int64_t *)data)[index] = (int64_t)fmin(fmax(value, -0x1p62), 0x1p62);
}

static void give_sizes(struct operation *operation, struct shape shape, const int64_t *sizes)
{
    struct model_tensor *output = operation->outputs[0];
    output->is_fixed = true;
    if (!can_hold_sizes(operation, output, 0))
        return;
    void *data = import_alloc(operation->importer, MAX_RANK, sizeof(int64_t));
    for (int64_t i = 0; i < shape_elements(&shape); i++)
        store_number(data, i, output->type, (double)sizes[i]);
    make_constant(operation, output, shape, data);
}

void translate_shape(struct operation *operation)
{
    const struct shape *shape = shape_of(operation->inputs[0]);
    give_sizes(operation, SHAPE(shape->rank), shape->dims);
}

void translate_rank(struct operation *operation)
{
    give_sizes(operation, (struct shape){0}, &(int64_t){shape_of(operation->inputs[0])->rank});
}

void translate_broadcast_args(struct operation *operation)
{
    struct shape a, b, both;
    if (!read_shape(operation, 0, &a) || !read_shape(operation, 1, &b))
        return;
    if (broadcast_shapes(&a, &b, &both))
        give_sizes(operation, SHAPE(both.rank), both.dims);
    else
        refuse_operation(
            operation, STATUS_INPUT_SHAPE,
            "the shapes are %s and %s; counted from the end, their sizes must be equal or 1",
            shape_text(&a).text, shape_text(&b).text);
}

// Floats are summed step by step, as the interpreter does it.
void make_range(struct operation *operation, struct model_tensor *tensor, double start,
                double limit, double step)
{
    if (!can_hold_sizes(operation, tensor, TYPE_BIT(FLOAT32)))
        return;
    const bool is_float = tensor->type == TYPE_FLOAT32;
    const double steps = is_float ? (float)(limit - start) / (float)step : (limit - start) / step;
    if (!(steps >= 0 && steps < INT32_MAX)) {
        refuse_operation(operation, STATUS_PARAM,
                         "the range is from %g to %g in steps of %g; they must lead there", start,
                         limit, step);
        return;
    }
    const int64_t count = (int64_t)ceil(steps);
    void *data = import_alloc(operation->importer, (size_t)count + 1,
                              (size_t)dtype_info(tensor->description.dtype)->size);
    for (int64_t i = 0; i < count; i++) {
        store_number(data, i, tensor->type, start);
        start = is_float ? (float)(start + step) : start + step;
    }
    make_constant(operation, tensor, SHAPE(count), data);
}

void translate_range(struct operation *operation)
{
    double start, limit, step;
    if (read_real(operation, 0, &start) && read_real(operation, 1, &limit) &&
        read_real(operation, 2, &step))
        make_range(operation, operation->outputs[0], start, limit, step);
}

void translate_densify(struct operation *operation)
{
    struct model_tensor *input = operation->inputs[0];
    const void *data = constant_data(operation->importer, input);
    if (data && input->type == operation->outputs[0]->type)
        make_constant(operation, operation->outputs[0], *shape_of(input), data);
    else
        import_unsupported(operation->importer,
                           "DENSIFY of anything but a constant of its own type");
}

static void add_tile(struct operation *operation, struct model_tensor *input,
                     const struct shape *multiples)
{
    Armcld__V1__TileParams *params = new_params(operation);
    params->n_multiples = (size_t)multiples->rank;
    params->multiples = copy_int32(operation->importer, multiples->dims, params->n_multiples);
    add_step(operation, &op_tile, params, input, operation->outputs[0]);
}

void translate_tile(struct operation *operation)
{
    struct shape multiples;
    if (!read_shape(operation, 1, &multiples))
        return;
    if (multiples.dims[0] != 1)
        require_batch_untouched(operation, 0);
    adopt_output_encoding(operation, 1);
    add_tile(operation, operation->inputs[0], &multiples);
}

static void add_broadcast(struct operation *operation, struct model_tensor *input,
                          struct shape shape)
{
    struct shape aligned = shape, multiples = shape, both;
    if (!broadcast_shapes(shape_of(input), &shape, &both) || !shape_equal(&both, &shape)) {
        refuse_operation(
            operation, STATUS_INPUT_SHAPE,
            "tensor '%s' has shape %s; counted from the end, its sizes must be 1 or those of %s",
            input->description.name, shape_text(shape_of(input)).text, shape_text(&shape).text);
        return;
    }
    for (int axis = 0; axis < shape.rank; axis++) {
        aligned.dims[axis] = size_from_end(shape_of(input), shape.rank - 1 - axis);
        multiples.dims[axis] = aligned.dims[axis] == 1 ? shape.dims[axis] : 1;
    }
    add_tile(operation,
             add_reshape(operation, input, like(operation, operation->outputs[0]), aligned),
             &multiples);
}

void translate_broadcast_to(struct operation *operation)
{
    struct shape shape;
    if (!read_shape(operation, 1, &shape))
        return;
    if (shape.rank != shape_of(operation->inputs[0])->rank)
        require_batch_untouched(operation, 0);
    else if (operation->outputs[0]->is_batched)
        scale_by_batch(operation, shape.dims, (size_t)shape.rank);
    add_broadcast(operation, operation->inputs[0], shape);
}

void translate_fill(struct operation *operation)
{
    struct shape shape;
    if (read_shape(operation, 0, &shape))
        add_broadcast(operation, operation->inputs[1], shape);
}

void translate_zeros_like(struct operation *operation)
{
    static const int64_t zero = 0;
    add_broadcast(
        operation,
        make_constant(operation, like(operation, operation->outputs[0]), (struct shape){0}, &zero),
        *shape_of(operation->inputs[0]));
}
