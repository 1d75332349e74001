// Resolves a window on one work-group, in batches. It compares a batch with what the window has
// kept and with itself in parallel, which leaves only bit operations to do in order.
#pragma once

#include "kernels/detection/ranked_nms.h"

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
        uint found =
            wanted ? conflicts(batch->own, place, batch->own + first / 32, wanted, job) : 0;
        suppresses[place * WORDS + first / 32] = found;
        if (found)
            OR_BITS(&busy[place / 32], 1U << place % 32);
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
    END_TOGETHER();
}
