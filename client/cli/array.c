#include "client/cli/array.h"

#include <math.h>
#include <string.h>

struct array array_of_tensor(const armcld_tensor *tensor)
{
    struct array array = {.dtype = armcld_tensor_dtype(tensor),
                          .data = (void *)armcld_tensor_data(tensor)};
    for (; array.rank < armcld_tensor_rank(tensor) && array.rank < ARRAY_MAX_RANK; array.rank++)
        array.dims[array.rank] = armcld_tensor_dims(tensor)[array.rank];
    return array;
}

bool array_check_size(const struct array *array)
{
    double bytes = (double)armcld_dtype_size(array->dtype);
    for (size_t axis = 0; axis < array->rank; axis++) {
        if (array->dims[axis] < 0 || array->dims[axis] > INT32_MAX)
            return fail(ARMCLD_ERROR_INPUT_SHAPE, "the shape is %s; a dimension is from 0 to %d",
                        shape_text(array).text, INT32_MAX);
        bytes *= (double)array->dims[axis];
    }
    return bytes <= INT32_MAX ||
           fail(ARMCLD_ERROR_LIMIT, "the shape %s takes %.0f bytes; a tensor must be under 2 GiB",
                shape_text(array).text, bytes);
}

size_t array_elements(const struct array *array)
{
    size_t count = 1;
    for (size_t axis = 0; axis < array->rank; axis++)
        count *= (size_t)array->dims[axis];
    return count;
}

size_t array_bytes(const struct array *array)
{
    return array_elements(array) * armcld_dtype_size(array->dtype);
}

void array_allocate(struct array *array)
{
    array->data = allocate(array_bytes(array), 1);
}

void array_free(struct array *array)
{
    free(array->data);
    array->data = NULL;
}

void arrays_free(struct arrays *arrays)
{
    for (size_t i = 0; i < arrays->count; i++)
        array_free(&arrays->items[i]);
    free(arrays->items);
}

bool array_same_shape(const struct array *a, const struct array *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

struct shape_text shape_text(const struct array *array)
{
    struct shape_text result = {"["};
    size_t length = 1;
    for (size_t axis = 0; axis < array->rank; axis++)
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%lld",
                                   axis ? "," : "", (long long)array->dims[axis]);
    result.text[length] = ']';
    return result;
}

char dtype_kind(armcld_dtype dtype)
{
    switch (dtype) {
    case ARMCLD_F32:
    case ARMCLD_F16:
        return 'f';
    case ARMCLD_U8:
    case ARMCLD_U16:
    case ARMCLD_U32:
    case ARMCLD_QASYMM8:
    case ARMCLD_QASYMM16:
        return 'u';
    case ARMCLD_BOOL:
        return 'b';
    default:
        return 'i';
    }
}

bool dtype_same_storage(armcld_dtype a, armcld_dtype b)
{
    return dtype_kind(a) == dtype_kind(b) && armcld_dtype_size(a) == armcld_dtype_size(b);
}

struct storage_text storage_text(armcld_dtype dtype)
{
    const char kind = dtype_kind(dtype);
    if (!armcld_dtype_name(dtype))
        return (struct storage_text){"another type"};
    if (kind == 'b')
        return (struct storage_text){"bool"};
    struct storage_text result;
    snprintf(result.text, sizeof result.text, "%s%s%u", kind == 'u' ? "u" : "",
             kind == 'f' ? "float" : "int", (uint8_t)(8 * armcld_dtype_size(dtype)));
    return result;
}

void dtype_range(armcld_dtype dtype, int64_t *min, int64_t *max)
{
    const bool is_signed = dtype_kind(dtype) == 'i';
    *max = (int64_t)(UINT64_MAX >> (64 - 8 * armcld_dtype_size(dtype) + is_signed));
    if (dtype == ARMCLD_BOOL)
        *max = 1;
    *min = is_signed ? -*max - 1 : 0;
}

// _Float16 is missing from the compilers of some boards.
static double half_to_double(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double value = exponent ? ldexp(fraction + 1024, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        value = fraction ? NAN : INFINITY;
    return bits >> 15 ? -value : value;
}

static uint16_t half_from_double(double value)
{
    const int sign = signbit(value) ? 0x8000 : 0;
    const double size = fabs(value);
    if (!(size < 65520))
        return (uint16_t)(sign | (isnan(value) ? 0x7e00 : 0x7c00));
    const int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    // A carry out of the fraction raises the exponent, as it should.
    return (uint16_t)(sign | (((exponent + 14) << 10) + (int)rint(ldexp(size, 10 - exponent))));
}

int64_t array_get_integer(const struct array *array, size_t index)
{
    const bool is_signed = dtype_kind(array->dtype) == 'i';
    switch (armcld_dtype_size(array->dtype)) {
    case 1:
        return is_signed ? ((int8_t *)array->data)[index] : ((uint8_t *)array->data)[index];
    case 2:
        return is_signed ? ((int16_t *)array->data)[index] : ((uint16_t *)array->data)[index];
    case 4:
        return is_signed ? (int64_t)((int32_t *)array->data)[index]
                         : ((uint32_t *)array->data)[index];
    default:
        return ((int64_t *)array->data)[index];
    }
}

double array_get(const struct array *array, size_t index)
{
    if (array->dtype == ARMCLD_F32)
        return ((float *)array->data)[index];
    if (array->dtype == ARMCLD_F16)
        return half_to_double(((uint16_t *)array->data)[index]);
    return (double)array_get_integer(array, index);
}

void array_set_integer(struct array *array, size_t index, int64_t value)
{
    // The low bytes come first here as on the wire.
    const size_t size = armcld_dtype_size(array->dtype);
    memcpy((char *)array->data + index * size, &value, size);
}

void array_set(struct array *array, size_t index, double value)
{
    if (array->dtype == ARMCLD_F32) {
        ((float *)array->data)[index] = (float)value;
    } else if (array->dtype == ARMCLD_F16) {
        ((uint16_t *)array->data)[index] = half_from_double(value);
    } else {
        int64_t min, max;
        dtype_range(array->dtype, &min, &max);
        array_set_integer(array, index,
                          value >= (double)max ? max : llround(fmax(value, (double)min)));
    }
}

void array_randomize(struct array *array)
{
    static unsigned short seed[3] = {1, 2, 3};
    const size_t count = array_elements(array);
    const bool is_float = dtype_kind(array->dtype) == 'f';
    const uint32_t mask = armcld_dtype_size(array->dtype) > 2 ? 1023 : 65535;
    for (size_t i = 0; i < count; i++) {
        if (is_float)
            array_set(array, i, 2 * erand48(seed) - 1);
        else
            array_set_integer(array, i, nrand48(seed) >> 8 & mask);
    }
}
