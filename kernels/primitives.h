// Small operations that devices do in different ways. The host defines at most one DOT_*, and one
// of NEON, PTX, X86 and MOBILE, which is any other GPU and may come with MALI.
#pragma once

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

// The statements, once for each `i` below a count that is a literal. Mesa does not unroll a long
// loop when asked to, and then keeps its arrays in memory.
#define REPEAT(count, i, ...) JOIN(REPEAT_, count)(i, __VA_ARGS__)
#define REPEAT_AT(n, i, ...)                                                                       \
    {                                                                                              \
        enum { i = n };                                                                            \
        __VA_ARGS__;                                                                               \
    }
#define REPEAT_1(i, ...) REPEAT_AT(0, i, __VA_ARGS__)
#define REPEAT_2(i, ...) REPEAT_1(i, __VA_ARGS__) REPEAT_AT(1, i, __VA_ARGS__)
#define REPEAT_3(i, ...) REPEAT_2(i, __VA_ARGS__) REPEAT_AT(2, i, __VA_ARGS__)
#define REPEAT_4(i, ...) REPEAT_3(i, __VA_ARGS__) REPEAT_AT(3, i, __VA_ARGS__)
#define REPEAT_5(i, ...) REPEAT_4(i, __VA_ARGS__) REPEAT_AT(4, i, __VA_ARGS__)
#define REPEAT_6(i, ...) REPEAT_5(i, __VA_ARGS__) REPEAT_AT(5, i, __VA_ARGS__)
#define REPEAT_7(i, ...) REPEAT_6(i, __VA_ARGS__) REPEAT_AT(6, i, __VA_ARGS__)
#define REPEAT_8(i, ...) REPEAT_7(i, __VA_ARGS__) REPEAT_AT(7, i, __VA_ARGS__)

// From here on a float is a whole number. Adding it rounds a small one with ties to even, and
// leaves the result in the low bits.
#define WHOLE_FLOATS 0x1.8p23F

// What lies at a 32-bit offset in bytes. A wider or a signed index costs a phone several
// instructions.
#define AT(type, buffer, offset) (*(__global type *)((__global uchar *)(buffer) + (uint)(offset)))

#if DOT_QCOM
#pragma OPENCL EXTENSION cl_qcom_dot_product8 : enable
#elif DOT_ARM
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#elif DOT_ARM_ACCUMULATE
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_accumulate_int8 : enable
#endif

#if BOTH_UNSIGNED
#define AS_BYTES as_uchar4
#define DP4A_TYPES "u32.u32"
#define AS_SUM as_uint
#else
#define AS_BYTES as_char4
#define DP4A_TYPES "s32.s32"
#define AS_SUM
#endif

// sum + a . b over four bytes. They are signed, or BOTH_UNSIGNED, except that DOT_KHR_MIXED and
// DOT_QCOM take an unsigned a. Callers flip the top bits where they must.
INLINE int dot4(uint a, uint b, int sum)
{
#if DOT_KHR
    return sum + dot(AS_BYTES(a), AS_BYTES(b));
#elif DOT_KHR_MIXED
    return sum + dot(as_uchar4(a), as_char4(b));
#elif DOT_QCOM
    return qcom_dot8_acc(b, a, sum);
#elif DOT_ARM
    return sum + arm_dot(AS_BYTES(a), AS_BYTES(b));
#elif DOT_ARM_ACCUMULATE
    return arm_dot_acc(AS_BYTES(a), AS_BYTES(b), AS_SUM(sum));
#elif DOT_DP4A
    __asm__("dp4a." DP4A_TYPES " %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#else
    int4 products = convert_int4(AS_BYTES(a)) * convert_int4(AS_BYTES(b));
    return sum + products.x + products.y + products.z + products.w;
#endif
}

INLINE int4 dot4_lanes(uint4 a, uint4 b, int4 sum)
{
    return (int4)(dot4(a.x, b.x, sum.x), dot4(a.y, b.y, sum.y), dot4(a.z, b.z, sum.z),
                  dot4(a.w, b.w, sum.w));
}

// Picks four of the eight bytes of a and b, one for each hex digit, lowest first.
INLINE uint pick_bytes(uint a, uint b, uint digits)
{
#if PTX
    uint picked;
    __asm__("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(a), "r"(b), "r"(digits));
    return picked;
#else
    // Shifts and masks would become a funnel shift, which Oclgrind lacks.
    uchar4 places = (uchar4)(digits & 7, digits >> 4 & 7, digits >> 8 & 7, digits >> 12 & 7);
    return as_uint(shuffle2(as_uchar4(a), as_uchar4(b), places));
#endif
}

INLINE uint4 transpose_bytes(uint4 m)
{
    uint low01 = pick_bytes(m.x, m.y, 0x5140), high01 = pick_bytes(m.x, m.y, 0x7362);
    uint low23 = pick_bytes(m.z, m.w, 0x5140), high23 = pick_bytes(m.z, m.w, 0x7362);
    return (uint4)(pick_bytes(low01, low23, 0x5410), pick_bytes(low01, low23, 0x7632),
                   pick_bytes(high01, high23, 0x5410), pick_bytes(high01, high23, 0x7632));
}

// a * b + c
INLINE long multiply_add_wide(int a, int b, long c)
{
#if PTX
    // Only in this form does it become one instruction.
    __asm__("{.reg .b32 low, high; mov.b64 {low, high}, %0; mad.lo.cc.s32 low, %1, %2, low;"
            "madc.hi.s32 high, %1, %2, high; mov.b64 %0, {low, high};}"
            : "+l"(c)
            : "r"(a), "r"(b));
    return c;
#else
    return (long)a * b + c;
#endif
}

#if SATURATE_U8
#define SATURATED_TYPE "u8"
#else
#define SATURATED_TYPE "s8"
#endif

// With SATURATE_U8 or SATURATE_S8, each lane is first clamped to that type.
INLINE uint low_bytes(int4 v)
{
#if SATURATE_U8 || SATURATE_S8
    uint bytes = 0;
    UNROLL
    for (int i = 0; i < 2; i++, v = v.zwxy)
        __asm__("cvt.pack.sat." SATURATED_TYPE ".s32.b32 %0, %1, %2, %0;"
                : "+r"(bytes)
                : "r"(v.w), "r"(v.z));
    return bytes;
#else
    return pick_bytes(pick_bytes(v.x, v.y, 0x40), pick_bytes(v.z, v.w, 0x40), 0x5410);
#endif
}

#if X86 || NEON
#define CLANG_VECTORS 1
// PoCL's built-ins move and convert one element at a time; Clang's own forms stay vectors.
#define LOOSE(type)                                                                                \
    struct __attribute__((packed, may_alias)) {                                                    \
        type all;                                                                                  \
    }
#define LOAD_VECTOR(space, type, pointer) (((const space LOOSE(type) *)(pointer))->all)
#define STORE_VECTOR(space, type, value, pointer) (((space LOOSE(type) *)(pointer))->all = (value))
#define CONVERT_VECTOR(type, value) __builtin_convertvector(value, type)
// Its built-ins for half do without the CPU's conversions.
#define LOAD_HALF(pointer) __builtin_load_halff(pointer)
#define STORE_HALF(value, pointer) __builtin_store_halff(value, pointer)
#else
#define CLANG_VECTORS 0
#define LOAD_HALF(pointer) vload_half(0, pointer)
#define STORE_HALF(value, pointer) vstore_half_rte(value, 0, pointer)
#endif

// Each is empty unless the host defines NEON, PTX, TENSOR_CORES or X86.
#include "kernels/neon/primitives.h"
#include "kernels/nvidia/primitives.h"
#include "kernels/x86/primitives.h"
