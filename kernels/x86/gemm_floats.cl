// An item takes a block of the output.
#include "kernels/x86/float_block.h"

__kernel void gemm_x86_floats(__global float *restrict output, const __global uchar *a,
                              const __global words *b, struct product p, struct real_stage stage,
                              struct blocks blocks, const __global float *addend,
                              const __global float *slopes,
                              struct real_epilogue epilogue COUNT_PARAMETER)
{
    BEGIN_BLOCK(block, a, p, blocks);
    multiply_block(&block, output, b, p, stage, addend, slopes, epilogue);
}
