// Arm's 64-bit vector instructions, for PoCL. PoCL 5 and 6 abort on assembly in a kernel's own
// body, so these belong in a function that is not inlined.
#pragma once

#if NEON
#if SDOT
// PoCL's assembler may not know sdot, and 3.1 then drops it without a word. So it is given by its
// encoding, for which each register's name is made a number.
#define ENCODED(opcode)                                                                            \
    ".irp "                                                                                        \
    "n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"    \
    ".set .Lnumber_v\\n, \\n\n"                                                                    \
    ".endr\n"                                                                                      \
    ".inst " opcode " + .Lnumber_%0 + .Lnumber_%1 * 32 + .Lnumber_%2 * 65536"

// Each lane gains the dot product of its four bytes of a and b.
INLINE int4 add_dots(int4 sums, char16 a, char16 b)
{
    __asm__(ENCODED("0x4e809400") : "+w"(sums) : "w"(a), "w"(b));
    return sums;
}

// The same with one word of b for all lanes.
#define ADD_DOTS_BY_WORD(sums, a, b, word)                                                         \
    __asm__(ENCODED("0x4f80e000 + (%c3 & 1) * 0x200000 + (%c3 >> 1) * 0x800")                      \
            : "+w"(sums)                                                                           \
            : "w"(a), "w"(b), "i"(word))
#endif

// Each lane of `low` and then of `high` gains the dot product of its two bytes of a and b.
#define ADD_PAIRS(low, high, a, b)                                                                 \
    do {                                                                                           \
        short8 first_, second_;                                                                    \
        __asm__("smull %2.8h, %4.8b, %5.8b\n"                                                      \
                "smull2 %3.8h, %4.16b, %5.16b\n"                                                   \
                "sadalp %0.4s, %2.8h\n"                                                            \
                "sadalp %1.4s, %3.8h"                                                              \
                : "+w"(low), "+w"(high), "=&w"(first_), "=&w"(second_)                             \
                : "w"(a), "w"(b));                                                                 \
    } while (0)

// Adds the products of lanes 4 * four to 4 * four + 3.
INLINE int4 add_products(int4 sums, short16 a, short16 b, int four)
{
    short8 left = four < 2 ? a.lo : a.hi, right = four < 2 ? b.lo : b.hi;
    if (four % 2)
        __asm__("smlal2 %0.4s, %1.8h, %2.8h" : "+w"(sums) : "w"(left), "w"(right));
    else
        __asm__("smlal %0.4s, %1.4h, %2.4h" : "+w"(sums) : "w"(left), "w"(right));
    return sums;
}

// a * m / 2^31, ties up.
INLINE int4 multiply_high_rounding(int4 a, int4 m)
{
    __asm__("sqrdmulh %0.4s, %1.4s, %2.4s" : "=w"(a) : "w"(a), "w"(m));
    return a;
}

// The low bytes of sixteen lanes.
INLINE uchar16 pack_sixteen(int4 a, int4 b, int4 c, int4 d)
{
    return CONVERT_VECTOR(uchar16, (int16)(a, b, c, d));
}
#endif
