#include "daemon/graph/tensors.h"

#include <inttypes.h>
#include <math.h>

#include "daemon/graph/decode.h"

_Static_assert((int)DTYPE_QASYMM16 == (int)ARMCLD__V1__DTYPE__DTYPE_QASYMM16,
               "dtypes match the wire");

static bool read_shape(struct tensor *tensor, const Armcld__V1__Shape *shape, struct status *status)
{
    if (shape->n_dims > MAX_RANK)
        return status_fail(status, STATUS_RANK, "its rank is %zu; the most is %d", shape->n_dims,
                           MAX_RANK);
    tensor->shape.rank = (int)shape->n_dims;
    for (size_t axis = 0; axis < shape->n_dims; axis++) {
        tensor->shape.dims[axis] = shape->dims[axis];
        if (shape->dims[axis] < 0)
            return status_fail(status, STATUS_INPUT_SHAPE,
                               "dimension %zu is %" PRId64 "; it must not be negative", axis,
                               shape->dims[axis]);
    }
    return true;
}

static bool read_quantization(struct tensor *tensor, const Armcld__V1__Tensor *message,
                              struct status *status)
{
    const struct dtype_info *type = dtype_info(tensor->dtype);
    tensor->scales = message->scale;
    tensor->scale_count = message->n_scale;
    tensor->zero_point = message->zero_point;
    tensor->axis = message->has_axis ? message->axis : -1;

    for (size_t i = 0; i < tensor->scale_count; i++)
        if (!isfinite(tensor->scales[i]) || tensor->scales[i] <= 0)
            return status_fail(status, STATUS_QUANTIZATION,
                               "its scale is %g; a scale must be finite and above 0",
                               tensor->scales[i]);
    // A bias may repeat its per-channel scales; nothing reads them.
    if (tensor->scale_count > 1 &&
        !dtype_in(tensor->dtype, DTYPE_SET(QSYMM8_PER_CHANNEL) | DTYPE_SET(S32)))
        return status_fail(status, STATUS_QUANTIZATION, "it has %zu scales; %s takes one",
                           tensor->scale_count, type->name);
    if (tensor->zero_point &&
        dtype_in(tensor->dtype, DTYPES_FLOAT | DTYPE_SET(QSYMM8_PER_CHANNEL) | DTYPE_SET(QSYMM16)))
        return status_fail(status, STATUS_QUANTIZATION, "its zero point is %d; for %s it must be 0",
                           tensor->zero_point, type->name);
    if (tensor->zero_point < type->min || tensor->zero_point > type->max)
        return status_fail(status, STATUS_QUANTIZATION,
                           "its zero point is %d; for %s it must be %" PRId64 " to %" PRId64,
                           tensor->zero_point, type->name, type->min, type->max);
    return true;
}

static bool read_data(struct tensor *tensor, const Armcld__V1__Tensor *message,
                      struct status *status)
{
    if (!message->shape)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "it has data but no shape; a constant needs both");
    if ((int64_t)message->data.len != tensor_bytes(tensor))
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "it has %zu bytes of data; %s %s needs %" PRId64, message->data.len,
                           dtype_info(tensor->dtype)->name, shape_text(&tensor->shape).text,
                           tensor_bytes(tensor));
    tensor->data = message->data.len ? (const void *)message->data.data : "";
    return true;
}

bool tensor_read(struct tensor *tensor, const Armcld__V1__Tensor *message, struct status *status)
{
    if (!message_is_known(&message->base, status))
        return false;
    if (message->dtype == ARMCLD__V1__DTYPE__DTYPE_UNSPECIFIED)
        return status_fail(status, STATUS_DTYPE, "it has no dtype; every tensor needs one");
    tensor->dtype = (enum dtype)message->dtype;
    return (!message->shape || read_shape(tensor, message->shape, status)) &&
           read_quantization(tensor, message, status) &&
           (!message->has_data || read_data(tensor, message, status));
}

bool tensor_check_size(const struct tensor *tensor, const struct graph_limits *limits,
                       struct status *status)
{
    const struct shape *shape = &tensor->shape;
    // An empty tensor's other dimensions count too, so that no stride can overflow.
    int64_t bytes = dtype_info(tensor->dtype)->size;
    for (int axis = 0; axis < shape->rank; axis++)
        bytes = size_multiply(bytes, max64(shape->dims[axis], 1));
    if (bytes > limits->tensor_bytes)
        return status_fail(status, STATUS_LIMIT,
                           "tensor '%s' is %s %s; the limit tensor_bytes is %" PRId64, tensor->name,
                           dtype_info(tensor->dtype)->name, shape_text(shape).text,
                           limits->tensor_bytes);

    if (tensor->dtype != DTYPE_QSYMM8_PER_CHANNEL || tensor->scale_count <= 1)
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
