// Hard NMS over a ranked list, one window of it at a time, in memory linear in its length.
// nms_sieve, on the whole device, strikes out the window's candidates that earlier windows
// suppress. nms_resolve, on one work-group, takes the rest in batches: it compares a batch with
// what the window has kept and with itself in parallel, which leaves only bit operations to do in
// order.
#pragma once

#include "kernels/detection/geometry.h"
#include "kernels/detection/group.h"
#include "kernels/detection/ranking.h"

#define WORDS (BATCH / 32)
// Kept boxes are compared in tiles of this many.
#define RIVALS (GROUP > 256 ? 512 : BATCH)

struct nms {
    int candidates, ranked, capacity; // for each image
    int start, size;                  // the window
    int nnapi;
    float threshold;
    // Shares of the sum of two areas. An intersection above the first is surely too close, and one
    // below the second is surely not.
    float close_share, far_share;
};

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

// Bit i says whether the batch's box at `place` is too close to box i of `others`, if it is
// `wanted`. It divides only where the IoU is so near the threshold that rounding could decide.
static uint conflicts(local const struct batch *batch, uint place, local const struct block *others,
                      uint wanted, struct nms job)
{
    float one = one_of(job.nnapi);
    float4 box = get_box(batch->own, place);
    float area = batch->own[place / 32].area.each[cell_of(place)];
    uint4 above = 0;
    uint4 below = 0;
#pragma unroll 4
    for (int i = 7; i >= 0; i--) {
        float4 width = min(others->x2.fours[i], box.s2) - max(others->x1.fours[i], box.s0) + one;
        float4 height = min(others->y2.fours[i], box.s3) - max(others->y1.fours[i], box.s1) + one;
        float4 shared = max(width, 0.0F) * max(height, 0.0F);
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
        SET_BITS(&batch->struck[place / 32], 1U << place % 32);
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
                *hit =
                    conflicts(batch, place, batch->rivals + i / 32, lowest_bits(rivals - i), job);
                if (*hit)
                    SET_BITS(&batch->struck[place / 32], 1U << place % 32);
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
}

struct listing {
    uint words[MAX_WINDOW / 32];
    ushort starts[MAX_WINDOW / 32 + 1];
    ushort places[MAX_WINDOW];
};

// Lists the places of the set bits, and returns how many there are.
static int list_bits(global const uint *bits, int words, local struct listing *list)
{
    FOR_SHARED (word, words)
        list->words[word] = bits[word];
    SYNC();
    FOR_SHARED (word, words + 1) {
        int start = 0;
        for (int earlier = 0; earlier < word; earlier++)
            start += popcount(list->words[earlier]);
        list->starts[word] = start;
    }
    SYNC();
    FOR_SHARED (place, 32 * words) {
        uint word = list->words[place / 32];
        if (word >> place % 32 & 1)
            list->places[list->starts[place / 32] + popcount(word & lowest_bits(place % 32))] =
                place;
    }
    return list->starts[words];
}

// Fills in which later candidates of the batch each would suppress, and marks those with any.
static void compare_batch(local const struct batch *batch, int size, local uint *suppresses,
                          local uint *busy, struct nms job)
{
    FOR_SHARED (task, BATCH * WORDS) {
        int place = task % BATCH;
        int first = task / BATCH * 32;
        uint wanted = lowest_bits(size - first) & ~lowest_bits(place + 1 - first);
        uint found = wanted ? conflicts(batch, place, batch->own + first / 32, wanted, job) : 0;
        suppresses[place * WORDS + first / 32] = found;
        if (found)
            SET_BITS(&busy[place / 32], 1U << place % 32);
    }
}

// The one serial step. It visits only the survivors that suppress something.
static void pick_survivors(local const uint *struck, local const uint *suppresses,
                           local const uint *busy, local uint *survivors)
{
    uint alive[WORDS];
#pragma unroll
    for (int word = 0; word < WORDS; word++)
        alive[word] = ~struck[word];
#pragma unroll
    for (int word = 0; word < WORDS; word++) {
        uint waiting = busy[word] & alive[word];
        while (waiting) {
            uint lowest = waiting & -waiting;
            local const uint *row = suppresses + (32 * word + 31 - clz(lowest)) * WORDS;
#pragma unroll
            for (int later = 0; later < WORDS; later++)
                alive[later] &= ~row[later];
            waiting &= alive[word] & ~lowest;
        }
        survivors[word] = alive[word];
    }
}

// The first window has no sieve: it reads neither `running` nor the counts.
GROUP_KERNEL void nms_resolve(global const ulong *ranked, global const float4 *boxes,
                              global const uint *running, global float4 *kept_boxes,
                              global int *kept_candidates, global int *kept_counts, struct nms job)
{
    local struct batch batch;
    local uint suppresses[BATCH * WORDS], busy[WORDS], survivors[WORDS];
    local int candidates[BATCH];
    local struct listing list;
    int image = get_global_id(1);
    int earlier = job.start ? kept_counts[image] : 0;
    if (earlier == job.capacity)
        return;
    ranked += image * job.ranked + job.start;
    boxes += image * job.candidates;
    kept_boxes += image * job.capacity;
    kept_candidates += image * job.capacity;

    int listed = job.size;
    if (job.start)
        listed = list_bits(running + image * (MAX_WINDOW / 32), (job.size + 31) / 32, &list);
    int count = earlier;
    for (int first = 0; first < listed && count < job.capacity; first += BATCH) {
        int size = min(listed - first, BATCH);
        FOR_SHARED (word, WORDS) {
            batch.struck[word] = ~lowest_bits(size - 32 * word);
            busy[word] = 0;
        }
        SYNC();
        FOR_SHARED (place, BATCH) {
            float4 box = NO_BOX;
            if (place < size) {
                int rank = job.start ? list.places[first + place] : first + place;
                candidates[place] = entry_index(ranked[rank]);
                box = boxes[candidates[place]];
            }
            put_candidate(&batch, place, box, job);
        }
        strike(&batch, size, kept_boxes + earlier, count - earlier, job);
        compare_batch(&batch, size, suppresses, busy, job);
        SYNC();
        if (ITEM == 0)
            pick_survivors(batch.struck, suppresses, busy, survivors);
        SYNC();
        FOR_SHARED (place, size) {
            int slot = count;
            for (int word = 0; word < WORDS; word++)
                slot += popcount(survivors[word] & lowest_bits(place - 32 * word));
            if ((survivors[place / 32] >> place % 32 & 1) && slot < job.capacity) {
                kept_boxes[slot] = get_box(batch.own, place);
                kept_candidates[slot] = candidates[place];
            }
        }
        for (int word = 0; word < WORDS; word++)
            count += popcount(survivors[word]);
    }
    if (ITEM == 0)
        kept_counts[image] = min(count, job.capacity);
}
