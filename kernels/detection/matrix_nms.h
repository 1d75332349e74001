// Resolves a window on a large GPU. nms_compare, on the whole device, writes a bit for each pair of
// candidates that conflict. nms_settle, on one work-group, then needs only bit operations. It takes
// the window in bands of GROUP candidates, one for each item.
#pragma once

#include "kernels/detection/ranked_nms.h"

#define BAND_TILES (GROUP / MATRIX_TILE)
#define BAND_WORDS (GROUP / 32)

// A band's part of the matrix has a row for each candidate up to its own last. The rows of earlier
// bands are read whole, and its own a tile at a time, so that is how each lies.
static int matrix_index(int row, int tile)
{
    int band = tile / BAND_TILES, first = band * GROUP;
    int part = band * (band + 1) / 2 * GROUP * BAND_TILES;
    return part + (row < first ? row * BAND_TILES + tile % BAND_TILES
                               : first * BAND_TILES + tile % BAND_TILES * GROUP + row - first);
}

// A group compares the rows of one tile (dimension 2) with another tile. Within its own band a row
// has bits for the earlier candidates, and for itself if it must not be kept.
KERNEL_OF(MATRIX_TILE)
void nms_compare(global const ulong *ranked, global const float4 *boxes,
                 global const int *kept_counts, global uint4 *matrix, struct nms job,
                 int matrix_size)
{
    local struct block own[MATRIX_TILE / 32], others[MATRIX_TILE / 32];
    int tile = (int)(get_global_id(0) / MATRIX_TILE), image = get_global_id(1);
    int own_tile = get_global_id(2), row = own_tile * MATRIX_TILE + ITEM,
        column = tile * MATRIX_TILE + ITEM;
    bool same_band = tile / BAND_TILES == own_tile / BAND_TILES;
    if ((same_band ? tile > own_tile : tile < own_tile) ||
        (job.start && kept_counts[image] == job.capacity))
        return;
    ranked += image * job.ranked + job.start;
    boxes += image * job.candidates;

    float4 box = boxes[entry_index(ranked[min(row, job.size - 1)])];
    float4 other = boxes[entry_index(ranked[min(column, job.size - 1)])];
    put_box(own, ITEM, isnan(box.x) ? NO_BOX : box, job);
    put_box(others, ITEM, isnan(other.x) ? NO_BOX : other, job);
    SYNC();
    uint4 bits = 0;
#pragma unroll 1
    for (int word = 0; word < MATRIX_TILE / 32; word++) {
        int first = tile * MATRIX_TILE + 32 * word;
        uint wanted = lowest_bits((same_band ? row : job.size) - first);
        uint found = conflicts(own, ITEM, others + word, wanted, job);
        if (isnan(box.x))
            found = row / 32 == first / 32 ? 1U << row % 32 : 0;
        bits = (uint4)(bits.yzw, found);
    }
    matrix[image * matrix_size + matrix_index(row, tile)] = bits;
    END_TOGETHER();
}

// A bit for each item.
union votes {
    uint words[BAND_WORDS];
    uint4 tiles[BAND_TILES];
};

// `was` is the bit that is there. All items take part.
static void vote(local union votes *votes, bool yes, bool was)
{
#ifdef __NV_CL_C_VERSION
    uint word;
    __asm__ volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1;}"
                     : "=r"(word)
                     : "r"((uint)yes));
    if (ITEM % 32 == 0)
        votes->words[ITEM / 32] = word;
#else
    if (yes != was)
        atomic_xor(&votes->words[ITEM / 32], 1U << ITEM % 32);
#endif
}

struct settling {
    union votes struck, kept[2];
    int changed_in[2];
    int starts[BAND_WORDS + 1];
    ushort rows[MAX_WINDOW]; // of those that the window has kept
};

static void strike_band(local struct settling *state, global const uint4 *matrix, int first,
                        int size, int count)
{
    int tile = ITEM % BAND_TILES;
    uint4 bits = 0;
    if (tile * MATRIX_TILE < size) {
#pragma unroll 4
        for (int i = ITEM / BAND_TILES; i < count; i += GROUP / BAND_TILES)
            bits |=
                matrix[matrix_index(0, first / MATRIX_TILE) + state->rows[i] * BAND_TILES + tile];
    }
    for (int word = 0; word < 4; word++, bits = bits.yzwx)
        if (bits.x)
            OR_BITS(&state->struck.words[4 * tile + word], bits.x);
}

// A candidate is kept if no earlier one that is kept conflicts with it. Applied to all at once,
// again and again, that rule settles one more link of every chain each time, and a round that
// changes nothing has the answer of the serial algorithm. Returns which of `kept` holds it.
static int settle_band(local struct settling *state, const uint4 earlier[BAND_TILES], bool eligible)
{
    bool kept = eligible, before = false;
    vote(&state->kept[0], kept, false);
    SYNC();
    int round = 0;
    do {
        uint4 hits = 0;
#pragma unroll
        for (int tile = 0; tile < BAND_TILES; tile++)
            if (tile <= ITEM / MATRIX_TILE)
                hits |= earlier[tile] & state->kept[round % 2].tiles[tile];
        bool now = eligible && !(hits.x | hits.y | hits.z | hits.w);
        round++;
        vote(&state->kept[round % 2], now, before);
        if (now != kept)
            state->changed_in[round % 2] = round;
        before = kept;
        kept = now;
        SYNC();
    } while (state->changed_in[round % 2] == round);
    return round % 2;
}

// Appends the rows whose bits are set, and returns how many those are.
static int list_kept(local struct settling *state, local const union votes *kept, int first,
                     int count)
{
    if (ITEM <= BAND_WORDS) {
        int start = 0;
#pragma unroll
        for (int word = 0; word < BAND_WORDS; word++)
            start += word < ITEM ? popcount(kept->words[word]) : 0;
        state->starts[ITEM] = start;
    }
    SYNC();
    uint word = kept->words[ITEM / 32];
    if (word >> ITEM % 32 & 1)
        state->rows[count + state->starts[ITEM / 32] + popcount(word & lowest_bits(ITEM % 32))] =
            (ushort)(first + ITEM);
    SYNC();
    return state->starts[BAND_WORDS];
}

// The first window has no sieve: it reads neither `running` nor the counts.
GROUP_KERNEL void nms_settle(global const ulong *ranked, global const float4 *boxes,
                             global const uint *running, global float4 *kept_boxes,
                             global int *kept_candidates, global int *kept_counts, struct nms job,
                             global const uint4 *matrix, int matrix_size)
{
    local struct settling state;
    int image = get_global_id(1);
    int before = job.start ? kept_counts[image] : 0, room = job.capacity - before, count = 0;
    matrix += image * matrix_size;
    for (int first = 0; first < job.size && count < room; first += GROUP) {
        int size = min(job.size - first, GROUP);
        global const uint4 *row = matrix + matrix_index(first + ITEM, first / MATRIX_TILE);
        int last_tile = ITEM < size ? ITEM / MATRIX_TILE : -1;
        uint4 earlier[BAND_TILES];
#pragma unroll
        for (int tile = 0; tile < BAND_TILES; tile++)
            earlier[tile] = tile <= last_tile ? row[tile * GROUP] : (uint4)0;
        uint own_word =
            ITEM < size ? ((global const uint *)&row[last_tile * GROUP])[ITEM % MATRIX_TILE / 32]
                        : ~0U;
        if (ITEM < BAND_WORDS) {
            bool sieved = job.start && 32 * ITEM < size;
            state.struck.words[ITEM] =
                sieved ? ~running[(image * MAX_WINDOW + first) / 32 + ITEM] : 0;
            state.kept[0].words[ITEM] = state.kept[1].words[ITEM] = 0;
            state.changed_in[ITEM % 2] = 0;
        }
        SYNC();
        strike_band(&state, matrix, first, size, count);
        SYNC();
        bool eligible = !((own_word | state.struck.words[ITEM / 32]) >> ITEM % 32 & 1);
        count +=
            list_kept(&state, &state.kept[settle_band(&state, earlier, eligible)], first, count);
    }
    count = min(count, room);
    FOR_SHARED (i, count) {
        int candidate = entry_index(ranked[image * job.ranked + job.start + state.rows[i]]);
        kept_boxes[image * job.capacity + before + i] = boxes[image * job.candidates + candidate];
        kept_candidates[image * job.capacity + before + i] = candidate;
    }
    if (ITEM == 0 && room)
        kept_counts[image] = before + count;
}
