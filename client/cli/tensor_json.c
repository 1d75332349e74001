#include "client/cli/tensor_json.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "client/cli/npy.h"

json_t *json_member(const json_t *object, const char *key)
{
    json_t *member = json_object_get(object, key);
    return json_is_null(member) ? NULL : member;
}

static void list_append(char *list, size_t capacity, const char *item)
{
    const size_t length = strlen(list);
    snprintf(list + length, capacity - length, "%s%s", length ? ", " : "", item);
}

bool json_check_keys(json_t *object, const char *const *keys)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        char known[256] = "";
        const char *const *candidate = keys;
        for (; *candidate && strcmp(*candidate, key) != 0; candidate++)
            list_append(known, sizeof known, *candidate);
        if (!*candidate)
            return fail(ARMCLD_ERROR_PARAM, "unknown member '%s'; the members are %s", key, known);
    }
    return true;
}

bool json_to_real(const json_t *value, double *real)
{
    const char *text = json_string_value(value);
    if (!text)
        *real = json_number_value(value);
    else if (strcasecmp(text, "NaN") == 0)
        *real = NAN;
    else if (strcasecmp(text + (*text == '-'), "Infinity") == 0)
        *real = *text == '-' ? -INFINITY : INFINITY;
    else
        return false;
    return text || json_is_number(value);
}

bool json_to_integer(const json_t *value, int64_t *integer)
{
    const double real = json_real_value(value);
    const bool whole = json_is_real(value) && fabs(real) < 0x1p63 && real == trunc(real);
    *integer = whole ? (int64_t)real : json_integer_value(value);
    return whole || json_is_integer(value);
}

size_t json_list_size(const json_t *list)
{
    return json_is_array(list) ? json_array_size(list) : list != NULL;
}

json_t *json_list_get(json_t *list, size_t index)
{
    return json_is_array(list) ? json_array_get(list, index) : list;
}

bool json_refuse(armcld_error code, const char *what, const json_t *value, const char *rule)
{
    enum { SHOWN = 60 };
    AUTO_FREE char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_ENSURE_ASCII |
                                                 JSON_REAL_PRECISION(15));
    return fail(code, "%s is %.*s%s; it must be %s", what, SHOWN, text ? text : "missing",
                text && strlen(text) > SHOWN ? "..." : "", rule);
}

static bool read_dtype(const json_t *name, armcld_dtype *dtype)
{
    char known[256] = "";
    for (*dtype = ARMCLD_F32; armcld_dtype_name(*dtype); ++*dtype) {
        if (json_is_string(name) &&
            strcasecmp(json_string_value(name), armcld_dtype_name(*dtype)) == 0)
            return true;
        list_append(known, sizeof known, armcld_dtype_name(*dtype));
    }
    AUTO_FREE char *rule = format_text("one of %s", known);
    return json_refuse(ARMCLD_ERROR_DTYPE, "dtype", name, rule);
}

static bool read_shape(const json_t *shape, struct array *array)
{
    if (json_array_size(shape) > ARRAY_MAX_RANK)
        return fail(ARMCLD_ERROR_RANK, "the rank is %zu, which is above the limit",
                    json_array_size(shape));
    bool sound = json_is_array(shape);
    array->rank = json_array_size(shape);
    for (size_t axis = 0; sound && axis < array->rank; axis++)
        sound = json_to_integer(json_array_get(shape, axis), &array->dims[axis]);
    return sound ||
           json_refuse(ARMCLD_ERROR_INPUT_SHAPE, "shape", shape, "a list of whole numbers");
}

// `array` has what the request says, where its dtype is not 0 and `has_shape` is set.
static bool read_file(const json_t *file, const char *folder, struct array *array, bool has_shape)
{
    const char *name = json_string_value(file);
    if (!name)
        return json_refuse(ARMCLD_ERROR_FILE, "file", file, "the path of a .npy file");
    AUTO_FREE char *path =
        *name == '/' ? format_text("%s", name) : format_text("%s/%s", folder, name);
    CLEANUP(array_free) struct array stored = {0};
    if (!npy_read(path, &stored))
        return false;
    if (array->dtype && !dtype_same_storage(array->dtype, stored.dtype))
        return fail(ARMCLD_ERROR_DTYPE, "%s holds %s, but %s is stored as %s", path,
                    storage_text(stored.dtype).text, armcld_dtype_name(array->dtype),
                    storage_text(array->dtype).text);
    // A flat file, like `data`, fits any shape of its size.
    const bool flat = has_shape && stored.rank == 1 && array_check_size(array) &&
                      array_elements(array) == array_elements(&stored);
    if (has_shape && !flat && !array_same_shape(array, &stored))
        return fail(ARMCLD_ERROR_INPUT_SHAPE, "%s has the shape %s, but the request says %s", path,
                    shape_text(&stored).text, shape_text(array).text);

    const armcld_dtype dtype = array->dtype ? array->dtype : stored.dtype;
    if (!has_shape)
        *array = stored;
    array->dtype = dtype;
    array->data = stored.data;
    stored.data = NULL;
    return true;
}

bool tensor_json_describe(json_t *object, const char *folder, bool use_file, struct array *array,
                          bool *has_shape)
{
    static const char *const keys[] = {"dtype", "shape", "scale",    "zero_point", "axis",
                                       "data",  "file",  "constant", NULL};
    *array = (struct array){0};
    if (!json_is_object(object))
        return json_refuse(ARMCLD_ERROR_PARAM, "the tensor", object, "an object");
    const json_t *dtype = json_member(object, "dtype"), *shape = json_member(object, "shape");
    const json_t *file = use_file ? json_member(object, "file") : NULL;
    if (file && json_member(object, "data"))
        return fail(ARMCLD_ERROR_PARAM, "it has both data and a file; give one");
    *has_shape = shape || file;
    return json_check_keys(object, keys) &&
           ((file && !dtype) || read_dtype(dtype, &array->dtype)) &&
           (!shape || read_shape(shape, array)) && (!file || read_file(file, folder, array, shape));
}

static bool read_element(const json_t *value, struct array *array, size_t index)
{
    double real;
    int64_t integer, min, max;
    dtype_range(array->dtype, &min, &max);
    const bool is_float = dtype_kind(array->dtype) == 'f';
    if (is_float && json_to_real(value, &real)) {
        array_set(array, index, real);
        if (isinf(real) || !isinf(array_get(array, index)))
            return true;
    } else if (array->dtype == ARMCLD_BOOL && json_is_boolean(value)) {
        array_set_integer(array, index, json_is_true(value));
        return true;
    } else if (!is_float && json_to_integer(value, &integer) && integer >= min && integer <= max) {
        array_set_integer(array, index, integer);
        return true;
    }
    AUTO_FREE char *what = format_text("data[%zu]", index);
    AUTO_FREE char *rule =
        is_float ? format_text("a number in the range of %s", armcld_dtype_name(array->dtype))
                 : format_text("a whole number from %lld to %lld", (long long)min, (long long)max);
    return json_refuse(ARMCLD_ERROR_DTYPE, what, value, rule);
}

bool tensor_json_read_data(json_t *data, struct array *array)
{
    if (!array_check_size(array))
        return false;
    const size_t count = array_elements(array);
    if (json_is_array(json_array_get(data, 0)))
        return fail(ARMCLD_ERROR_INPUT_SHAPE,
                    "data holds lists; it must be flat, in row-major order");
    if (json_list_size(data) != count)
        return fail(ARMCLD_ERROR_INPUT_SHAPE, "data has %zu values, but the shape %s takes %zu",
                    json_list_size(data), shape_text(array).text, count);
    array_allocate(array);
    for (size_t i = 0; i < count; i++) {
        if (!read_element(json_list_get(data, i), array, i)) {
            array_free(array);
            return false;
        }
    }
    return true;
}

static bool read_int32(const json_t *object, const char *key, int32_t *result)
{
    const json_t *value = json_member(object, key);
    int64_t integer = 0;
    if (value && (!json_to_integer(value, &integer) || integer != (int32_t)integer))
        return json_refuse(ARMCLD_ERROR_QUANTIZATION, key, value, "one whole number of 32 bits");
    *result = (int32_t)integer;
    return true;
}

bool tensor_json_set_quantization(json_t *object, armcld_tensor *tensor)
{
    int32_t zero_point = 0, axis = 0;
    if (!read_int32(object, "zero_point", &zero_point) || !read_int32(object, "axis", &axis))
        return false;
    json_t *scale = json_member(object, "scale");
    const size_t count = json_list_size(scale);
    AUTO_FREE float *scales = allocate(count, sizeof *scales);
    for (size_t i = 0; i < count; i++) {
        double real;
        if (!json_to_real(json_list_get(scale, i), &real))
            return json_refuse(ARMCLD_ERROR_QUANTIZATION, "scale", scale,
                               "a number or a list of numbers");
        scales[i] = (float)real;
    }
    if (count > 1 || json_member(object, "axis"))
        armcld_tensor_set_channel_scales(tensor, axis, count, scales);
    else if (count == 1)
        armcld_tensor_set_quantization(tensor, scales[0], zero_point);
    armcld_tensor_set_zero_point(tensor, zero_point);
    return true;
}

void tensor_json_print_type(const struct array *array)
{
    const char *name = armcld_dtype_name(array->dtype);
    printf("\"dtype\":\"%s\",\"shape\":%s", name ? name : "unknown", shape_text(array).text);
}

// The fewest digits that read back as the same binary32 number, or else the same binary64 one.
static void print_real(double value, bool is_binary32)
{
    if (!isfinite(value)) {
        printf("\"%s%s\"", value < 0 ? "-" : "", isnan(value) ? "NaN" : "Infinity");
        return;
    }
    char text[32];
    for (int digits = 6; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        const double read = strtod(text, NULL);
        if (is_binary32 ? (float)read == (float)value : read == value)
            break;
    }
    printf("%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

void tensor_json_print_data(const struct array *array)
{
    fputs("\"data\":[", stdout);
    const size_t count = array_elements(array);
    for (size_t i = 0; i < count; i++) {
        if (i)
            putchar(',');
        if (dtype_kind(array->dtype) == 'f')
            print_real(array_get(array, i), array->dtype == ARMCLD_F32);
        else
            printf("%lld", (long long)array_get_integer(array, i));
    }
    putchar(']');
}
