#include "client/cli/inputs.h"

#include <math.h>
#include <string.h>

#include "client/cli/npy.h"

void inputs_free(struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->file_count; i++)
        file_free(&inputs->files[i]);
    free(inputs->files);
    arrays_free(&inputs->arrays);
    image_free(&inputs->photo);
}

// Where a tensor keeps the pixels of one image.
struct image_layout {
    int width, height, channels;
    size_t pixel_step, channel_step;
};

static bool is_channel_count(int64_t count)
{
    return count == 1 || count == IMAGE_CHANNELS;
}

static bool find_image_layout(const struct array *array, struct image_layout *layout)
{
    const int64_t *dims = array->dims;
    if (array->rank == 4 && dims[0] == 1 && is_channel_count(dims[3]))
        *layout =
            (struct image_layout){(int)dims[2], (int)dims[1], (int)dims[3], (size_t)dims[3], 1};
    else if (array->rank == 4 && dims[0] == 1 && is_channel_count(dims[1]))
        *layout = (struct image_layout){(int)dims[3], (int)dims[2], (int)dims[1], 1,
                                        (size_t)(dims[2] * dims[3])};
    else if (array->rank == 3 && dims[0] == 1)
        *layout = (struct image_layout){(int)dims[2], (int)dims[1], 1, 1, 0};
    else
        return false;
    return array_elements(array) > 0;
}

// Before rounding and saturation.
static double stored_value(const struct options *options, const armcld_tensor *tensor, int channel,
                           double pixel)
{
    const armcld_dtype dtype = armcld_tensor_dtype(tensor);
    // An 8-bit input's range is made for the range of pixels, whatever its scale.
    if (!options->mean.given && !options->std.given && armcld_dtype_size(dtype) == 1)
        return dtype_kind(dtype) == 'u' ? pixel : pixel - 128;
    const double real = (pixel - options->mean.values[channel]) / options->std.values[channel];
    return armcld_tensor_scale_count(tensor)
               ? real / armcld_tensor_scales(tensor)[0] + armcld_tensor_zero_point(tensor)
               : real;
}

static void advise_on_range(const struct options *options, const armcld_tensor *tensor)
{
    const armcld_dtype dtype = armcld_tensor_dtype(tensor);
    if (dtype_kind(dtype) == 'f') {
        if (!options->mean.given && !options->std.given)
            fputs("armclctl: pixels go in as 0 to 255; many float models need --mean 127.5 --std "
                  "127.5\n",
                  stderr);
        return;
    }
    int64_t min, max;
    dtype_range(dtype, &min, &max);
    const double slack = 0.25 * (double)(max - min);
    if (stored_value(options, tensor, 0, 0) < (double)min - slack ||
        stored_value(options, tensor, 0, 255) > (double)max + slack)
        fputs("armclctl: with this --mean and --std, many pixels lie outside the input's range\n",
              stderr);
}

static bool array_from_photo(const struct options *options, const armcld_tensor *tensor,
                             const struct image *photo, struct array *array)
{
    struct image_layout layout;
    *array = array_of_tensor(tensor);
    if (!find_image_layout(array, &layout))
        return fail(ARMCLD_ERROR_INPUT_SHAPE,
                    "it is an image, but the model expects %s %s; give a .npy file",
                    storage_text(array->dtype).text, shape_text(array).text);
    advise_on_range(options, tensor);
    CLEANUP(image_free) struct image resized = image_resize(photo, layout.width, layout.height);
    array_allocate(array);
    for (size_t i = 0; i < (size_t)layout.width * (size_t)layout.height; i++) {
        const uint8_t *rgb = resized.pixels + i * IMAGE_CHANNELS;
        const double grey = round(0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2]);
        for (int c = 0; c < layout.channels; c++)
            array_set(array, i * layout.pixel_step + (size_t)c * layout.channel_step,
                      stored_value(options, tensor, c, layout.channels == 1 ? grey : rgb[c]));
    }
    return true;
}

static bool array_from_npy(const armcld_tensor *tensor, const struct file *file,
                           struct array *array)
{
    const struct array wanted = array_of_tensor(tensor);
    AUTO_FREE char *expectation =
        format_text("the model expects %s %s for input '%s'", storage_text(wanted.dtype).text,
                    shape_text(&wanted).text, armcld_tensor_name(tensor));
    if (!npy_parse(file->bytes, file->size, array)) {
        AUTO_FREE char *reason = format_text("%s", problem.message);
        return fail(problem.code, "%s; %s", reason, expectation);
    }
    const bool same_type = dtype_same_storage(array->dtype, wanted.dtype);
    return (same_type && array_same_shape(array, &wanted)) ||
           fail(same_type ? ARMCLD_ERROR_INPUT_SHAPE : ARMCLD_ERROR_DTYPE, "it holds %s %s, but %s",
                storage_text(array->dtype).text, shape_text(array).text, expectation);
}

static bool read_input(const struct options *options, const armcld_tensor *tensor,
                       const struct file *file, struct inputs *inputs)
{
    struct array *array = &inputs->arrays.items[inputs->arrays.count++];
    if (!photo_has_magic(file))
        return npy_has_magic(file->bytes, file->size)
                   ? array_from_npy(tensor, file, array)
                   : fail(ARMCLD_ERROR_FILE, "it is not a .npy file, a JPEG or a PNG");
    if (file == inputs->photo_file)
        return array_from_photo(options, tensor, &inputs->photo, array);
    CLEANUP(image_free) struct image photo = {0};
    return photo_decode(file, &photo) && array_from_photo(options, tensor, &photo, array);
}

bool inputs_convert(const struct options *options, const armcld_model *model, struct inputs *inputs)
{
    const size_t count = armcld_model_input_count(model);
    if (options->argument_count - 1 != count)
        return fail(ARMCLD_ERROR_USAGE,
                    "the model expects %zu input%s, not %zu; 'armclctl inspect' lists them", count,
                    count == 1 ? "" : "s", options->argument_count - 1);
    inputs->arrays.items = allocate(count, sizeof(struct array));
    for (size_t i = 0; i < count; i++)
        if (!read_input(options, armcld_model_input(model, i), &inputs->files[i], inputs))
            return fail_in("%s", options->arguments[i + 1]);
    return true;
}

bool inputs_read(const struct options *options, struct inputs *inputs)
{
    inputs->files = allocate(options->argument_count - 1, sizeof(struct file));
    for (size_t i = 1; i < options->argument_count; i++) {
        struct file *file = &inputs->files[inputs->file_count++];
        if (!file_read(file, options->arguments[i]))
            return false;
        if (inputs->photo_file || !photo_has_magic(file))
            continue;
        inputs->photo_file = file;
        if (!photo_decode(file, &inputs->photo))
            return fail_in("%s", options->arguments[i]);
    }
    return true;
}
