#include "daemon/graph/tensor.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "daemon/base/util.h"

const struct dtype_info *dtype_info(enum dtype dtype)
{
    static const struct dtype_info table[DTYPE_END] = {
        [DTYPE_F32] = {"F32", 4, 0, 0},
        [DTYPE_F16] = {"F16", 2, 0, 0},
        [DTYPE_U8] = {"U8", 1, 0, UINT8_MAX},
        [DTYPE_S8] = {"S8", 1, INT8_MIN, INT8_MAX},
        [DTYPE_U16] = {"U16", 2, 0, UINT16_MAX},
        [DTYPE_S16] = {"S16", 2, INT16_MIN, INT16_MAX},
        [DTYPE_U32] = {"U32", 4, 0, UINT32_MAX},
        [DTYPE_S32] = {"S32", 4, INT32_MIN, INT32_MAX},
        [DTYPE_S64] = {"S64", 8, INT64_MIN, INT64_MAX},
        [DTYPE_QASYMM8] = {"QASYMM8", 1, 0, UINT8_MAX},
        [DTYPE_QASYMM8_SIGNED] = {"QASYMM8_SIGNED", 1, INT8_MIN, INT8_MAX},
        [DTYPE_QSYMM8_PER_CHANNEL] = {"QSYMM8_PER_CHANNEL", 1, INT8_MIN, INT8_MAX},
        [DTYPE_QSYMM16] = {"QSYMM16", 2, INT16_MIN, INT16_MAX},
        [DTYPE_QASYMM16] = {"QASYMM16", 2, 0, UINT16_MAX},
        [DTYPE_BOOL] = {"BOOL", 1, 0, 1},
    };
    return &table[dtype];
}

int64_t shape_product(const struct shape *shape, int from, int to)
{
    int64_t product = 1;
    for (int axis = from; axis < to; axis++)
        product = size_multiply(product, shape->dims[axis]);
    return product;
}

int64_t shape_elements(const struct shape *shape)
{
    return shape_product(shape, 0, shape->rank);
}

bool shape_equal(const struct shape *a, const struct shape *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof(int64_t)) == 0;
}

struct shape_text shape_text(const struct shape *shape)
{
    struct shape_text out = {"["};
    size_t length = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        length += (size_t)snprintf(out.text + length, sizeof(out.text) - length, "%s%" PRId64,
                                   axis ? "," : "", shape->dims[axis]);
    out.text[length] = ']';
    return out;
}

int64_t tensor_elements(const struct tensor *tensor)
{
    return shape_elements(&tensor->shape);
}

int64_t tensor_bytes(const struct tensor *tensor)
{
    return size_multiply(tensor_elements(tensor), dtype_info(tensor->dtype)->size);
}

float tensor_scale(const struct tensor *tensor, size_t channel)
{
    return tensor->scale_count ? tensor->scales[tensor->scale_count > 1 ? channel : 0] : 1;
}

struct tensor tensor_detached(const struct tensor *tensor)
{
    return (struct tensor){.name = tensor->name,
                           .dtype = tensor->dtype,
                           .shape = tensor->shape,
                           .scales = tensor->scales,
                           .scale_count = tensor->scale_count,
                           .zero_point = tensor->zero_point,
                           .axis = tensor->axis};
}

bool tensor_check_quantization(const struct tensor *tensor, struct status *status)
{
    const struct dtype_info *type = dtype_info(tensor->dtype);
    for (size_t i = 0; i < tensor->scale_count; i++)
        if (!isfinite(tensor->scales[i]) || tensor->scales[i] <= 0)
            return status_fail(status, STATUS_QUANTIZATION,
                               "its scale is %g; a scale must be finite and above 0",
                               tensor->scales[i]);
    // A bias may repeat its per-channel scales; nothing reads them.
    if (tensor->scale_count > 1 &&
        !dtype_in(tensor->dtype, DTYPE_BIT(QSYMM8_PER_CHANNEL) | DTYPE_BIT(S32)))
        return status_fail(status, STATUS_QUANTIZATION, "it has %zu scales; %s takes one",
                           tensor->scale_count, type->name);
    if (tensor->zero_point &&
        dtype_in(tensor->dtype, DTYPES_FLOAT | DTYPE_BIT(QSYMM8_PER_CHANNEL) | DTYPE_BIT(QSYMM16)))
        return status_fail(status, STATUS_QUANTIZATION, "its zero point is %d; for %s it must be 0",
                           tensor->zero_point, type->name);
    if (tensor->zero_point < type->min || tensor->zero_point > type->max)
        return status_fail(status, STATUS_QUANTIZATION,
                           "its zero point is %d; for %s it must be %" PRId64 " to %" PRId64,
                           tensor->zero_point, type->name, type->min, type->max);
    return true;
}

bool tensor_check_size(const struct tensor *tensor, int64_t max_bytes, struct status *status)
{
    const struct shape *shape = &tensor->shape;
    // An empty tensor's other dimensions count too, so that no stride can overflow.
    int64_t bytes = dtype_info(tensor->dtype)->size;
    for (int axis = 0; axis < shape->rank; axis++)
        bytes = size_multiply(bytes, max64(shape->dims[axis], 1));
    if (bytes > max_bytes)
        return status_fail(status, STATUS_LIMIT,
                           "tensor '%s' is %s %s; the limit tensor_bytes is %" PRId64, tensor->name,
                           dtype_info(tensor->dtype)->name, shape_text(shape).text, max_bytes);

    return tensor->dtype != DTYPE_QSYMM8_PER_CHANNEL || tensor_check_channels(tensor, status);
}

bool tensor_check_channels(const struct tensor *tensor, struct status *status)
{
    const struct shape *shape = &tensor->shape;
    if (tensor->scale_count <= 1)
        return true;
    if (tensor->axis < 0 || tensor->axis >= shape->rank)
        return status_fail(status, STATUS_QUANTIZATION,
                           "tensor '%s' has %zu scales; it needs an axis for them, from 0 to %d",
                           tensor->name, tensor->scale_count, shape->rank - 1);
    if ((int64_t)tensor->scale_count != shape->dims[tensor->axis])
        return status_fail(status, STATUS_QUANTIZATION,
                           "tensor '%s' has %zu scales; axis %d of %s needs %" PRId64, tensor->name,
                           tensor->scale_count, tensor->axis, shape_text(shape).text,
                           shape->dims[tensor->axis]);
    return true;
}

bool require_dtype(const struct tensor *tensor, unsigned dtypes, struct status *status)
{
    if (dtype_in(tensor->dtype, dtypes))
        return true;
    char allowed[256] = "";
    size_t length = 0;
    for (enum dtype dtype = DTYPE_F32; dtype < DTYPE_END; dtype++)
        if (dtype_in(dtype, dtypes))
            length += (size_t)snprintf(allowed + length, sizeof(allowed) - length, "%s%s",
                                       length ? " or " : "", dtype_info(dtype)->name);
    return status_fail(status, STATUS_DTYPE, "tensor '%s' is %s; it must be %s", tensor->name,
                       dtype_info(tensor->dtype)->name, allowed);
}
