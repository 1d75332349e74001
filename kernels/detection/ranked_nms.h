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
};

struct batch {
    float4 boxes[BATCH], rival_boxes[RIVALS];
    float areas[BATCH], rival_areas[RIVALS];
    uint struck[WORDS];
};

// A box with no area meets nothing. Any positive stand-in keeps unions positive and its IoU 0.
static float positive_area(float4 box, float one)
{
    float2 sides = box_sides(box, one);
    return sides.x > 0 && sides.y > 0 ? sides.x * sides.y : 1;
}

static uint lowest_bits(int count)
{
    return count >= 32 ? ~0U : count > 0 ? (1U << count) - 1 : 0;
}

// Bit i says whether `box` is too close to boxes[i], for those of the 32 that are `wanted`.
// It divides only if some IoU is so near the threshold that rounding could decide.
static uint conflicts(float4 box, float area, local const float4 *boxes, local const float *areas,
                      uint wanted, struct nms job)
{
    float one = one_of(job.nnapi);
    uint found = 0;
    int unsure = 0;
#if GROUP > 1
#pragma unroll 8
#endif
    for (int i = 0; i < 32; i++) {
        float shared = box_intersection(box, boxes[i], one);
        float allowed = job.threshold * (area + areas[i] - shared);
        float excess = shared - allowed;
        found |= (uint)(excess > 0) << i;
        unsure |= !(fabs(excess) > mad(fabs(allowed), 0x1p-20F, 0x1p-60F));
    }
    if (unsure) {
        found = 0;
        for (int i = 0; i < 32; i++)
            found |= (uint)too_close(box_iou(box, boxes[i], one), job.threshold, job.nnapi) << i;
    }
    return found & wanted;
}

// Stands in the unused places of a batch or a tile.
#define NO_BOX ((float4)(0, 0, -2, -2))

static void put_candidate(local struct batch *batch, int place, float4 box, struct nms job)
{
    if (isnan(box.x)) {
        SET_BITS(&batch->struck[place / 32], 1U << place % 32);
        box = NO_BOX;
    }
    batch->boxes[place] = box;
    batch->areas[place] = positive_area(box, one_of(job.nnapi));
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
        FOR_SHARED (i, (rivals + 31) / 32 * 32) {
            float4 box = i < rivals ? kept[first + i] : NO_BOX;
            batch->rival_boxes[i] = box;
            batch->rival_areas[i] = positive_area(box, one_of(job.nnapi));
        }
        SYNC();
        // The last items take the first rivals, since the first items have other work next.
        int item = GROUP - 1 - ITEM;
        for (int place = item % BATCH; place < size; place += GROUP) {
            uint *hit = &struck[place / GROUP];
            for (int i = item / BATCH * 32; i < rivals && !*hit; i += max(GROUP / BATCH, 1) * 32) {
                *hit = conflicts(batch->boxes[place], batch->areas[place], batch->rival_boxes + i,
                                 batch->rival_areas + i, lowest_bits(rivals - i), job);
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

// Lists the places of the set bits, and returns how many there are. `starts` has words + 1 entries.
static int list_bits(global const uint *bits, int words, local uint *copy, local ushort *starts,
                     local ushort *list)
{
    FOR_SHARED (word, words)
        copy[word] = bits[word];
    SYNC();
    FOR_SHARED (word, words + 1) {
        int start = 0;
        for (int earlier = 0; earlier < word; earlier++)
            start += popcount(copy[earlier]);
        starts[word] = start;
    }
    SYNC();
    FOR_SHARED (place, 32 * words) {
        uint word = copy[place / 32];
        if (word >> place % 32 & 1)
            list[starts[place / 32] + popcount(word & lowest_bits(place % 32))] = place;
    }
    return starts[words];
}

// Fills in which later candidates of the batch each would suppress, and marks those with any.
static void compare_batch(local const struct batch *batch, int size, local uint *suppresses,
                          local uint *busy, struct nms job)
{
    FOR_SHARED (task, BATCH * WORDS) {
        int place = task % BATCH;
        int first = task / BATCH * 32;
        uint wanted = lowest_bits(size - first) & ~lowest_bits(place + 1 - first);
        uint found = 0;
        if (wanted)
            found = conflicts(batch->boxes[place], batch->areas[place], batch->boxes + first,
                              batch->areas + first, wanted, job);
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
    local ushort list[MAX_WINDOW], starts[MAX_WINDOW / 32 + 1];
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
        listed = list_bits(running + image * (MAX_WINDOW / 32), (job.size + 31) / 32, suppresses,
                           starts, list);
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
                int rank = job.start ? list[first + place] : first + place;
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
                kept_boxes[slot] = batch.boxes[place];
                kept_candidates[slot] = candidates[place];
            }
        }
        for (int word = 0; word < WORDS; word++)
            count += popcount(survivors[word]);
    }
    if (ITEM == 0)
        kept_counts[image] = min(count, job.capacity);
}
