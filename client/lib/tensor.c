#include <stdlib.h>

#include "client/lib/graph.h"

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    [ARMCLD_F32] = {"F32", 4},
    [ARMCLD_F16] = {"F16", 2},
    [ARMCLD_U8] = {"U8", 1},
    [ARMCLD_S8] = {"S8", 1},
    [ARMCLD_U16] = {"U16", 2},
    [ARMCLD_S16] = {"S16", 2},
    [ARMCLD_U32] = {"U32", 4},
    [ARMCLD_S32] = {"S32", 4},
    [ARMCLD_S64] = {"S64", 8},
    [ARMCLD_QASYMM8] = {"QASYMM8", 1},
    [ARMCLD_QASYMM8_SIGNED] = {"QASYMM8_SIGNED", 1},
    [ARMCLD_QSYMM8_PER_CHANNEL] = {"QSYMM8_PER_CHANNEL", 1},
    [ARMCLD_QSYMM16] = {"QSYMM16", 2},
    [ARMCLD_QASYMM16] = {"QASYMM16", 2},
    [ARMCLD_BOOL] = {"BOOL", 1},
};

const char *armcld_dtype_name(armcld_dtype dtype)
{
    return (size_t)dtype < sizeof dtypes / sizeof *dtypes ? dtypes[dtype].name : NULL;
}

size_t armcld_dtype_size(armcld_dtype dtype)
{
    return armcld_dtype_name(dtype) ? dtypes[dtype].size : 0;
}

const char *armcld_tensor_name(const armcld_tensor *tensor)
{
    return tensor->wire.name ? tensor->wire.name : "";
}

armcld_dtype armcld_tensor_dtype(const armcld_tensor *tensor)
{
    return (armcld_dtype)tensor->wire.dtype;
}

size_t armcld_tensor_rank(const armcld_tensor *tensor)
{
    return tensor->wire.shape ? tensor->wire.shape->n_dims : 0;
}

const int64_t *armcld_tensor_dims(const armcld_tensor *tensor)
{
    return tensor->wire.shape ? tensor->wire.shape->dims : NULL;
}

// Sticks at SIZE_MAX, which no buffer has.
static size_t multiply_sizes(size_t a, int64_t b)
{
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

size_t armcld_tensor_elements(const armcld_tensor *tensor)
{
    size_t count = 1;
    for (size_t axis = 0; axis < armcld_tensor_rank(tensor); axis++)
        count = multiply_sizes(count, tensor->wire.shape->dims[axis]);
    return count;
}

size_t armcld_tensor_bytes(const armcld_tensor *tensor)
{
    return multiply_sizes(armcld_tensor_elements(tensor),
                          (int64_t)armcld_dtype_size(armcld_tensor_dtype(tensor)));
}

size_t armcld_tensor_scale_count(const armcld_tensor *tensor)
{
    return tensor->wire.n_scale;
}

const float *armcld_tensor_scales(const armcld_tensor *tensor)
{
    return tensor->wire.scale;
}

int armcld_tensor_axis(const armcld_tensor *tensor)
{
    return tensor->wire.axis;
}

int32_t armcld_tensor_zero_point(const armcld_tensor *tensor)
{
    return tensor->wire.zero_point;
}

bool armcld_tensor_axis_is_open(const armcld_tensor *tensor, size_t axis)
{
    for (size_t i = 0; i < tensor->wire.n_open_axes; i++)
        if ((size_t)tensor->wire.open_axes[i] == axis)
            return true;
    return false;
}

bool armcld_tensor_has_variable_rows(const armcld_tensor *tensor)
{
    return tensor->wire.variable_rows;
}

const void *armcld_tensor_data(const armcld_tensor *tensor)
{
    return tensor->wire.data.data;
}

armcld_tensor *armcld_tensor_set_shape(armcld_tensor *tensor, size_t rank, const int64_t *dims)
{
    if (!tensor)
        return NULL;
    if (!tensor->wire.shape)
        tensor->wire.shape = graph_new_message(tensor->graph, &armcld__v1__shape__descriptor,
                                               sizeof *tensor->wire.shape);
    Armcld__V1__Shape *shape = tensor->wire.shape;
    if (shape) {
        int64_t *copy = graph_copy(tensor->graph, dims, rank, sizeof *dims);
        free(shape->dims);
        shape->dims = copy;
        shape->n_dims = copy ? rank : 0;
    }
    return tensor;
}

static void tensor_set_scales(armcld_tensor *tensor, size_t count, const float *scales)
{
    float *copy = graph_copy(tensor->graph, scales, count, sizeof *scales);
    free(tensor->wire.scale);
    tensor->wire.scale = copy;
    tensor->wire.n_scale = copy ? count : 0;
}

armcld_tensor *armcld_tensor_set_zero_point(armcld_tensor *tensor, int32_t zero_point)
{
    if (tensor) {
        tensor->wire.has_zero_point = zero_point != 0;
        tensor->wire.zero_point = zero_point;
    }
    return tensor;
}

armcld_tensor *armcld_tensor_set_quantization(armcld_tensor *tensor, float scale,
                                              int32_t zero_point)
{
    if (tensor)
        tensor_set_scales(tensor, 1, &scale);
    return armcld_tensor_set_zero_point(tensor, zero_point);
}

armcld_tensor *armcld_tensor_set_channel_scales(armcld_tensor *tensor, int axis, size_t count,
                                                const float *scales)
{
    if (tensor) {
        tensor_set_scales(tensor, count, scales);
        tensor->wire.has_axis = true;
        tensor->wire.axis = axis;
    }
    return tensor;
}
