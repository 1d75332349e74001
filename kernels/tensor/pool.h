#pragma once

#include "kernels/tensor/arithmetic.h"

// From the sum or the largest of `count` bytes to the stored result, all seen as unsigned.
INLINE int8 finish_pooling(int8 total, int count, const struct pool_args *args)
{
    const int flip = args->input_encoding.flip;
    if (args->function == POOL_AVERAGE) {
        // Ties go away from the stored 0.
        total -= flip * count;
        total = (total + (total < 0 ? (int8)(-(count / 2)) : (int8)(count / 2))) / count + flip;
    } else if (args->function == POOL_MEAN) {
        total -= args->input_encoding.zero_point * count;
        total = finish_chunk(rescale_chunk(total, args->rescale), args->output_encoding.zero_point,
                             0, 255);
    }
    return finish_chunk(total, 0, (int)args->low, (int)args->high);
}
