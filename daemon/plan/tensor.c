#include "daemon/plan/tensor.h"

#include <inttypes.h>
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
