// A depthwise convolution of F32, and the pointwise one that reads it. An item filters the pixels
// of its block into its own memory, and multiplies them there.
#define FINISH_FILTER(sum, stage) clamp_reals(sum, stage.low, stage.high)
#include "kernels/x86/float_block.h"
#include "kernels/x86/float_walk.h"

__kernel void filtered_x86(__global float *restrict output, const __global float *input,
                           const __global words *b, struct product p, struct real_stage stage,
                           struct blocks blocks, const __global float *addend,
                           const __global float *slopes, struct real_epilogue epilogue,
                           const __global values *filter, struct depthwise d,
                           struct real_stage filter_stage)
{
    struct block block;
    place_block(&block, p, blocks);
    block.words = d.channels;
    block.inputs = block.copies;
    block.pitch = p.depth;
    for (int done = 0; done < block.rows;) {
        const int line = (block.row + done) / d.output_width, image = line / d.output_height;
        const int x = block.row + done - line * d.output_width;
        const int count = min(block.rows - done, d.output_width - x);
        filter_segment((__global float *)(size_t)(block.copies + done * block.pitch),
                       input + image * d.height * d.width * d.channels, filter, x,
                       line - image * d.output_height, count, d, filter_stage);
        done += count;
    }
    multiply_block(&block, output, b, p, stage, addend, slopes, epilogue);
}
