// Clang's x86 built-ins and vector forms, for PoCL.
#pragma once

#if X86
// Each lane is the sum of two neighbouring 16-bit products.
INLINE int8 multiply_pairs(short16 a, short16 b)
{
    return __builtin_ia32_pmaddwd256(a, b);
}

typedef int __attribute__((may_alias)) short_pair;

#if WIDE
typedef short __attribute__((vector_size(64), may_alias)) short32;

// Adds multiply_pairs of 16 lanes with one pair. VNNI is in assembly because PoCL's target lacks it
// even where the CPU does not.
INLINE int16 add_wide_pairs(int16 sums, short32 a, const short_pair *pair)
{
#if VNNI
    __asm__("vpdpwssd %2%{1to16%}, %1, %0" : "+v"(sums) : "v"(a), "m"(*pair));
#else
    sums += __builtin_ia32_pmaddwd512(a, __builtin_astype((int16)*pair, short32));
    __asm__ volatile("" : "+v"(sums)); // as IN_ORDER
#endif
    return sums;
}
#endif

// Keeps the compiler from interleaving a tile's rows, which would spill its sums.
#define IN_ORDER(a, b) __asm__ volatile("" : "+x"(a), "+x"(b))

// The 64-bit products of lanes 0, 2, 4 and 6.
INLINE long4 multiply_even(int8 a, int8 b)
{
    return as_long4(__builtin_ia32_pmuldq256(a, b));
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
