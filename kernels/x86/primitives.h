// Clang's x86 built-ins and vector forms, for PoCL.
#pragma once

#if X86
#define AS(type, value) __builtin_astype(value, type)

// Each lane is the sum of two neighbouring 16-bit products.
INLINE int8 multiply_pairs(short16 a, short16 b)
{
    return __builtin_ia32_pmaddwd256(a, b);
}

typedef int __attribute__((may_alias)) any_word;

#define LANE_NUMBERS (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)

#if WIDE || LANES == 16
typedef short __attribute__((vector_size(64), may_alias)) short32;
typedef char __attribute__((vector_size(64))) char64;

// Adds multiply_pairs of 16 lanes with one pair. VNNI is in assembly because PoCL's target lacks it
// even where the CPU does not.
INLINE int16 add_wide_pairs(int16 sums, short32 a, const any_word *pair)
{
#if VNNI
    __asm__("vpdpwssd %2%{1to16%}, %1, %0" : "+v"(sums) : "v"(a), "m"(*pair));
#else
    sums += __builtin_ia32_pmaddwd512(a, AS(short32, (int16)*pair));
    __asm__ volatile("" : "+v"(sums)); // as IN_ORDER
#endif
    return sums;
}

// Adds to each lane the products of its four unsigned bytes in `a` and its signed ones in `b`.
INLINE int16 add_byte_dots(int16 sums, int16 a, int16 b)
{
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}

// Each even lane is the sum of eight unsigned bytes, and each odd one is 0.
INLINE int16 sum_by_eights(int16 bytes)
{
    return AS(int16, __builtin_ia32_psadbw512(AS(char64, bytes), AS(char64, (int16)0)));
}

// Reads 1 to 64 bytes, in any address space, and touches nothing beyond them. The rest is 0.
INLINE int16 load_first_bytes(size_t address, int count)
{
    return AS(int16, __builtin_ia32_loaddquqi512_mask((const void *)address, AS(char64, (int16)0),
                                                      ~0UL >> (64 - count)));
}

INLINE void store_first_bytes(int16 bytes, __global uchar *to, int count)
{
    __builtin_ia32_storedquqi512_mask((void *)(size_t)to, AS(char64, bytes), ~0UL >> (64 - count));
}

INLINE uchar16 quarter_of(int16 bytes, int i)
{
    return as_uchar16(i == 0   ? bytes.s0123
                      : i == 1 ? bytes.s4567
                      : i == 2 ? bytes.s89ab
                               : bytes.scdef);
}

INLINE char64 low_bytes_of_shorts(short32 first, short32 second)
{
    typedef char __attribute__((vector_size(32))) char32;
    return AS(char64, (int16)(AS(int8, CONVERT_VECTOR(char32, first)),
                              AS(int8, CONVERT_VECTOR(char32, second))));
}

// The compiler makes one instruction of each.
#define LARGER_OF(type, a, b) ((AS(type, a > b) & a) | (~AS(type, a > b) & b))
#define SMALLER_OF(type, a, b) ((AS(type, a < b) & a) | (~AS(type, a < b) & b))

// 64 values, clamped to bounds that one type of byte can hold.
INLINE int16 clamp_to_bytes(const int16 values[4], int low, int high)
{
    typedef uchar __attribute__((vector_size(64))) uchar64;
    const short32 first = __builtin_ia32_packssdw512(values[0], values[1]),
                  second = __builtin_ia32_packssdw512(values[2], values[3]);
    const int16 lows = (uchar)low * 0x01010101U, highs = (uchar)high * 0x01010101U;
#define CLAMPED(type, packed)                                                                      \
    ({                                                                                             \
        const type bytes = AS(type, packed), least = AS(type, lows), most = AS(type, highs);       \
        const type raised = LARGER_OF(type, bytes, least);                                         \
        AS(int16, SMALLER_OF(type, raised, most));                                                 \
    })
    const int16 mixed = low < 0 ? CLAMPED(char64, __builtin_ia32_packsswb512(first, second))
                                : CLAMPED(uchar64, __builtin_ia32_packuswb512(first, second));
    return mixed.s048c159d26ae37bf;
}
#endif

// Keeps the compiler from interleaving a tile's rows, which would spill its sums.
#define IN_ORDER(a, b) __asm__ volatile("" : "+x"(a), "+x"(b))

// The 64-bit products of the even lanes, each odd lane put in the even one's place, and the even
// lanes of one vector with the odd lanes of another.
#if LANES == 16
typedef int16 single_lanes;
typedef long8 lane_pairs;
#define MULTIPLY_EVEN(a, b) as_long8(__builtin_ia32_pmuldq512(a, b))
#define ODD_LANES(a) (a).s1133557799bbddff
#define EVEN_AND_ODD(a, b)                                                                         \
    __builtin_shufflevector(as_int16(a), as_int16(b), 0, 17, 2, 19, 4, 21, 6, 23, 8, 25, 10, 27,   \
                            12, 29, 14, 31)
#else
typedef int8 single_lanes;
typedef long4 lane_pairs;
#define MULTIPLY_EVEN(a, b) as_long4(__builtin_ia32_pmuldq256(a, b))
#define ODD_LANES(a) (a).s11335577
#define EVEN_AND_ODD(a, b)                                                                         \
    __builtin_shufflevector(as_int8(a), as_int8(b), 0, 9, 2, 11, 4, 13, 6, 15)
#endif

// multiply_high(a, m) + plus
INLINE single_lanes multiply_high_pairs(single_lanes a, single_lanes m, single_lanes plus)
{
    lane_pairs both = AS(lane_pairs, plus);
    lane_pairs even = MULTIPLY_EVEN(a, m) + ((both << 32 >> 1) + (1L << 30));
    lane_pairs odd = MULTIPLY_EVEN(ODD_LANES(a), ODD_LANES(m)) + ((both >> 32 << 31) + (1L << 30));
    return EVEN_AND_ODD(even >> 31, odd + odd);
}

// The same, halved and rounded down.
INLINE single_lanes high_words(single_lanes a, single_lanes m, single_lanes plus)
{
    lane_pairs both = AS(lane_pairs, plus);
    lane_pairs even = MULTIPLY_EVEN(a, m) + ((both << 32 >> 1) + (1L << 30));
    lane_pairs odd = MULTIPLY_EVEN(ODD_LANES(a), ODD_LANES(m)) + ((both >> 32 << 31) + (1L << 30));
    return EVEN_AND_ODD(ODD_LANES(AS(single_lanes, even)), odd);
}

// Pairs of a's and b's lanes. Side 0 has lanes 0 to 3 and 8 to 11, and side 1 the others.
INLINE short16 interleave(short16 a, short16 b, int side)
{
    return side ? __builtin_shufflevector(a, b, 4, 20, 5, 21, 6, 22, 7, 23, 12, 28, 13, 29, 14, 30,
                                          15, 31)
                : __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 8, 24, 9, 25, 10, 26,
                                          11, 27);
}

// Pairs of a's and b's bytes. Side 0 has the low eight of each.
INLINE uchar16 interleave_bytes(uchar16 a, uchar16 b, int side)
{
    return side ? __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14,
                                          30, 15, 31)
                : __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7,
                                          23);
}

// The low bytes of lanes that fit in 16 bits, in the order of interleave's sides.
INLINE uchar16 pack_interleaved(int8 side0, int8 side1)
{
    return CONVERT_VECTOR(uchar16, __builtin_ia32_packssdw256(side0, side1));
}

// The same for plain halves.
INLINE uchar16 pack_low_bytes(int8 low, int8 high)
{
    return pack_interleaved(low, high).s012389ab4567cdef;
}
#endif
