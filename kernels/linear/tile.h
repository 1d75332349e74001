// How the portable products go through their left operand. An item has a tile of ROWS rows, and
// takes each pixel of their patches as one run of channels. A pixel outside the image is `padding`.
//
// With ALONG_LINES a tile stays within one line of the image, so one place describes it. That
// spares a phone's registers.
//
// A product with few tiles would leave most of a GPU idle. With SPLIT, which is the most items down
// a work-group, several share each tile: every one takes a part of the channels, and they add up in
// local memory. A work-group is 8 items across.
#pragma once

#include "kernels/linear/product.h"

// The STEP elements of a row that are loaded at once.
#if STEP == 8
#define OF_STEP(v, i)                                                                              \
    (i == 0   ? (v).s0                                                                             \
     : i == 1 ? (v).s1                                                                             \
     : i == 2 ? (v).s2                                                                             \
     : i == 3 ? (v).s3                                                                             \
     : i == 4 ? (v).s4                                                                             \
     : i == 5 ? (v).s5                                                                             \
     : i == 6 ? (v).s6                                                                             \
              : (v).s7)
#elif STEP == 4
#define OF_STEP(v, i) (i == 0 ? (v).x : i == 1 ? (v).y : i == 2 ? (v).z : (v).w)
#elif STEP == 2
#define OF_STEP(v, i) (i == 0 ? (v).x : (v).y)
#else
#define OF_STEP(v, i) (v)
#endif
#if STEP == 1
#define STEP_OF(type) type
#else
#define STEP_OF(type) JOIN(type, STEP)
#endif

struct tile {
    SPARE_MEMBER;
    int row, rows;        // the first, and how many exist
    uint part;            // among the items that share it
    uint first, channels; // of that part
};

// Parts start at multiples of `step`.
INLINE struct tile tile_of(struct product p, uint step)
{
    struct tile tile;
    uint number = get_global_id(1);
    tile.part = tile.first = 0;
    tile.channels = p.channels;
#if SPLIT
    uint length = (((p.channels - 1) / step >> p.log_parts) + 1) * step;
    tile.part = number & ((1 << p.log_parts) - 1);
    tile.first = min(tile.part * length, tile.channels);
    tile.channels = min(length, tile.channels - tile.first);
    number >>= p.log_parts;
#endif
#if ALONG_LINES
    uint across = (p.output_width - 1U) / ROWS + 1, line = number / across;
    uint x = (number - line * across) * ROWS;
    tile.row = line * p.output_width + x;
    tile.rows = min(p.output_width - (int)x, p.rows - tile.row);
#else
    tile.row = number * ROWS;
    tile.rows = p.rows - tile.row;
#endif
    return tile;
}

INLINE struct place further_along(struct product p, struct place place, uint pixels)
{
    place.x += pixels * p.stride_x;
    place.offset += pixels * p.stride_x * p.a_row_stride;
    return place;
}

INLINE struct place start_of(struct product p, struct tile tile, int batch, int r)
{
    struct place place = row_at(p, batch, tile.row + r);
    place.offset += tile.first;
    return place;
}

INLINE struct tap next_pixel(struct product p, struct tap tap)
{
    bool is_last = tap.column + 1 == p.kernel_width;
    tap.column = is_last ? 0 : tap.column + 1;
    tap.row += is_last;
    return tap;
}

#if ALONG_LINES
#define FIND_ROWS(places) struct place places = start_of(p, tile, batch, 0)
#define PLACE(places, r) further_along(p, places, r)
#else
#define FIND_ROWS(places)                                                                          \
    struct place places[ROWS];                                                                     \
    REPEAT(ROWS, r, places[r] = start_of(p, tile, batch, r))
#define PLACE(places, r) places[r]
#endif

#if GATHER
#define FOR_EACH_TAP(tap, p)                                                                       \
    for (struct tap tap = {0}; tap.row < p.kernel_height; tap = next_pixel(p, tap))
#define EXISTS(place, r) tap_exists(p, place, tap)
#define ELSEWHERE padding
#else
#define FOR_EACH_TAP(tap, p) const struct tap tap = {0};
#define EXISTS(place, r) (r < tile.rows)
#define ELSEWHERE a
#endif

// FIND_RUNS declares where each row's run starts at a tap, and IN_RUN reads from one, at a byte. A
// Mali does best with pointers, and others with offsets.
#if GATHER || MALI
#define FIND_RUNS(runs, places)                                                                    \
    const __global uchar *runs[ROWS];                                                              \
    REPEAT(ROWS, r, {                                                                              \
        uint offset = tap_offset(p, PLACE(places, r), tap) * (uint)sizeof(*a);                     \
        runs[r] = EXISTS(PLACE(places, r), r) ? &AT(const uchar, a, offset)                        \
                                              : &AT(const uchar, ELSEWHERE, 0);                    \
    })
#define IN_RUN(type, run, byte) AT(const type, run, byte)
#else
#define FIND_RUNS(runs, places)                                                                    \
    uint runs[ROWS];                                                                               \
    REPEAT(ROWS, r, runs[r] = places[r].offset * (uint)sizeof(*a))
#define IN_RUN(type, run, byte) AT(const type, a, run + (byte))
#endif

// `sum` is this item's share of row r. Each row is finished by one of the tile's items.
#define ADD_UP_PARTS(type, sum, FINISH)                                                            \
    __local type shares[SPLIT][ROWS][8];                                                           \
    uint item = get_local_id(0), down = get_local_id(1), parts = 1 << p.log_parts;                 \
    REPEAT(ROWS, r, shares[down][r][item] = sum);                                                  \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    for (int r = tile.part; r < ROWS; r += parts) {                                                \
        type total = 0;                                                                            \
        for (uint other = 0; other < parts; other++)                                               \
            total += shares[down - tile.part + other][r][item];                                    \
        FINISH(r, total);                                                                          \
    }
