// An entry packs a score and an index so that a larger entry ranks first: by descending score, then
// by ascending index. No entry is 0.
#pragma once

#include "kernels/detection/exact_math.h"

// Orders as the scores do, with both zeros equal. NaN gets 0, the key of a dropped candidate.
static uint score_key(float score)
{
    uint magnitude = as_uint(score) & ~SIGN_BIT;
    if (magnitude > as_uint(INFINITY))
        return 0;
    return as_int(score) < 0 ? SIGN_BIT - magnitude : SIGN_BIT + magnitude;
}

static ulong make_entry(uint key, int index)
{
    return (ulong)key << 32 | ~(uint)index;
}

static uint entry_key(ulong entry)
{
    return (uint)(entry >> 32);
}

static int entry_index(ulong entry)
{
    return (int)~(uint)entry;
}

static float entry_score(ulong entry)
{
    uint key = entry_key(entry);
    return as_float(key < SIGN_BIT ? (SIGN_BIT - key) | SIGN_BIT : key - SIGN_BIT);
}
