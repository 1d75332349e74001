// Sixteen neighbouring channels on NEON: one register of bytes, and four of sums.
#pragma once

#include "kernels/linear/requantize.h"

// PoCL 6 looks for calls of these two. Where a program has neither, it takes any assembly for one,
// and aborts. So each kernel starts by asking both for nothing.
#define ALLOCATOR(name)                                                                            \
    __attribute__((noinline, optnone, used)) void *name(size_t size, size_t alignment,             \
                                                        size_t more)                               \
    {                                                                                              \
        return 0;                                                                                  \
    }
ALLOCATOR(__pocl_local_mem_alloca)
ALLOCATOR(__pocl_work_group_alloca)
#define ALLOW_ASSEMBLY() (__pocl_local_mem_alloca(0, 1, 0), __pocl_work_group_alloca(0, 1, 0))

INLINE char16 load_signed(const __global uchar *from)
{
    return LOAD_VECTOR(__global, char16, from) ^ (char)FLIP;
}

// `valid` is how many channels there are from the first of them on.
INLINE void finish_sixteen(__global uchar *output, const __global uchar *residual, int index,
                           int valid, const int4 sums[4], const struct channels channels[4],
                           struct stage stage)
{
    if (NARROW && valid >= 16) {
#define RESULT(i) result_of(residual + 4 * i, valid - 4 * i, sums[i], channels[i], stage)
        STORE_VECTOR(__global, uchar16, pack_sixteen(RESULT(0), RESULT(1), RESULT(2), RESULT(3)),
                     output + index);
        return;
    }
#pragma nounroll
    for (int i = 0; i < 4 && 4 * i < valid; i++)
        finish(output, residual + 4 * i, index + 4 * i, valid - 4 * i, sums[i], channels[i], stage);
}
