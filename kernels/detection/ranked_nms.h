// Hard NMS over a ranked list, one window of it at a time, in memory linear in its length.
// nms_sieve, on the whole device, strikes out the window's candidates that earlier windows
// suppress. batch_nms.h or matrix_nms.h then resolves the rest.
#pragma once

#include "kernels/abi/proposals.h"
#include "kernels/detection/geometry.h"
#include "kernels/detection/group.h"
#include "kernels/detection/ranking.h"

#define WORDS (BATCH / 32)
// Kept boxes are compared in tiles of this many.
#define RIVALS (GROUP > 256 ? 512 : BATCH)

// 32 boxes, laid out for comparing four at a time.
struct block {
    union {
        float each[32];
        float4 fours[8];
    } x1, y1, x2, y2, area;
};

struct batch {
    struct block own[WORDS], rivals[RIVALS / 32];
    uint struck[WORDS];
};

// Stands in the unused places of a block.
#define NO_BOX ((float4)(0, 0, -2, -2))

// Each of the four lanes holds eight consecutive boxes.
static uint cell_of(uint place)
{
    return place % 8 * 4 + place / 8 % 4;
}

static uint join_lanes(uint4 bits)
{
    return bits.x | bits.y << 8 | bits.z << 16 | bits.w << 24;
}

// Collects signs, from bit 7 down to bit 0. The first form becomes one funnel shift, an operation
// that Oclgrind and rusticl lack.
static uint4 add_signs(uint4 bits, int bit, float4 values)
{
#ifdef __NV_CL_C_VERSION
    return bits << 1 | as_uint4(values) >> 31;
#else
    return bits | (as_uint4(values) & SIGN_BIT) >> (31 - bit);
#endif
}

static void put_box(local struct block *blocks, uint place, float4 box, struct nms job)
{
    local struct block *block = blocks + place / 32;
    float2 sides = box_sides(box, one_of(job.nnapi));
    block->x1.each[cell_of(place)] = box.s0;
    block->y1.each[cell_of(place)] = box.s1;
    block->x2.each[cell_of(place)] = box.s2;
    block->y2.each[cell_of(place)] = box.s3;
    // A box with no area meets nothing. Any positive stand-in keeps its IoU 0.
    block->area.each[cell_of(place)] = sides.x > 0 && sides.y > 0 ? sides.x * sides.y : 1;
}

static float4 get_box(local const struct block *blocks, uint place)
{
    local const struct block *block = blocks + place / 32;
    return (float4)(block->x1.each[cell_of(place)], block->y1.each[cell_of(place)],
                    block->x2.each[cell_of(place)], block->y2.each[cell_of(place)]);
}

static uint lowest_bits(int count)
{
    return count >= 32 ? ~0U : count > 0 ? (1U << count) - 1 : 0;
}

// Bit i says whether the box at `place` is too close to box i of `others`, if it is
// `wanted`. It divides only where the IoU is so near the threshold that rounding could decide.
static uint conflicts(local const struct block *own, uint place, local const struct block *others,
                      uint wanted, struct nms job)
{
    float one = one_of(job.nnapi);
    float4 box = get_box(own, place);
    float area = own[place / 32].area.each[cell_of(place)];
    uint4 above = 0;
    uint4 below = 0;
#pragma unroll 4
    for (int i = 7; i >= 0; i--) {
        float4 width = min(others->x2.fours[i], box.s2) - max(others->x1.fours[i], box.s0) + one;
        float4 height = min(others->y2.fours[i], box.s3) - max(others->y1.fours[i], box.s1) + one;
        float4 shared = max(width, 0.0F) * height; // if negative, as far apart as 0
        float4 areas = area + others->area.fours[i];
        above = add_signs(above, i, mad(areas, job.close_share, -shared));
        below = add_signs(below, i, mad(areas, -job.far_share, shared));
    }
    // With such a box nothing above underflows or is NaN.
    bool ordinary = area > 0x1p-40F && box.s0 + box.s1 + box.s2 + box.s3 < 0x1p50F;
    uint found = ordinary ? join_lanes(above) & wanted : 0;
    uint unsure = ordinary ? ~(join_lanes(below) | found) & wanted : wanted;
    for (; unsure; unsure &= unsure - 1) {
        uint bit = unsure & -unsure;
        float iou = box_iou(box, get_box(others, 31 - clz(bit)), one);
        found |= too_close(iou, job.threshold, job.nnapi) ? bit : 0;
    }
    return found;
}

static void put_candidate(local struct batch *batch, int place, float4 box, struct nms job)
{
    if (isnan(box.x)) {
        OR_BITS(&batch->struck[place / 32], 1U << place % 32);
        box = NO_BOX;
    }
    put_box(batch->own, place, box, job);
}

// Strikes out the first `size` of the batch that are too close to one of `count` kept boxes.
// It syncs after the batch is written, and leaves syncing its own result to the caller.
static void strike(local struct batch *batch, int size, global const float4 *kept, int count,
                   struct nms job)
{
    uint struck[(BATCH + GROUP - 1) / GROUP] = {0};
    int first = 0;
    do {
        int rivals = min(count - first, RIVALS);
        if (first > 0)
            SYNC();
        FOR_SHARED (i, (rivals + 31) / 32 * 32)
            put_box(batch->rivals, i, i < rivals ? kept[first + i] : NO_BOX, job);
        SYNC();
        // The last items take the first rivals, since the first items have other work next.
        int item = GROUP - 1 - ITEM;
        for (int place = item % BATCH; place < size; place += GROUP) {
            uint *hit = &struck[place / GROUP];
            for (int i = item / BATCH * 32; i < rivals && !*hit; i += max(GROUP / BATCH, 1) * 32) {
                *hit = conflicts(batch->own, place, batch->rivals + i / 32, lowest_bits(rivals - i),
                                 job);
                if (*hit)
                    OR_BITS(&batch->struck[place / 32], 1U << place % 32);
            }
        }
        first += RIVALS;
    } while (first < count);
}

// Writes a bit for each candidate of the window that is still in the running.
GROUP_KERNEL void nms_sieve(global const ulong *ranked, global const float4 *boxes,
                            global const float4 *kept_boxes, global const int *kept_counts,
                            global uint *running, struct nms job)
{
    local struct batch batch;
    int image = get_global_id(1);
    int first = GROUP_INDEX * BATCH;
    int size = min(job.size - first, BATCH);
    int count = kept_counts[image];
    if (count == job.capacity)
        return;
    ranked += image * job.ranked + job.start + first;
    boxes += image * job.candidates;

    FOR_SHARED (word, WORDS)
        batch.struck[word] = ~lowest_bits(size - 32 * word);
    SYNC();
    FOR_SHARED (place, size)
        put_candidate(&batch, place, boxes[entry_index(ranked[place])], job);
    strike(&batch, size, kept_boxes + image * job.capacity, count, job);
    SYNC();
    FOR_SHARED (word, WORDS)
        running[(image * MAX_WINDOW + first) / 32 + word] = ~batch.struck[word];
    END_TOGETHER();
}
