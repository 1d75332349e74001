// Everything that is particular to a device. The host defines at most one DOT_*, and PTX or X86.
#pragma once

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

#if DOT_ARM
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#elif DOT_ARM_ACCUMULATE
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_accumulate_int8 : enable
#endif

// sum + a . b over four signed bytes. Arm's built-ins cannot mix signedness, so callers flip the
// top bit of unsigned data.
INLINE int dot4(uint a, uint b, int sum)
{
#if DOT_KHR
    return sum + dot(as_char4(a), as_char4(b));
#elif DOT_ARM
    return sum + arm_dot(as_char4(a), as_char4(b));
#elif DOT_ARM_ACCUMULATE
    return arm_dot_acc(as_char4(a), as_char4(b), sum);
#elif DOT_DP4A
    __asm__("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#else
    int4 products = convert_int4(as_char4(a)) * convert_int4(as_char4(b));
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

#if PTX
// NVIDIA has no unaligned loads. This gives the first `count` of four bytes, from the aligned words
// that hold them, or `otherwise` if there are none. Without branches, many can be in flight.
INLINE uint load_unaligned(const __global uchar *from, int count, uint otherwise)
{
    int skew = (size_t)from % 4;
    const __global uint *words = (const __global uint *)(from - skew);
    uint low = count > 0 ? words[0] : otherwise;
    uint high = skew + min(count, 4) > 4 ? words[1] : otherwise;
    return pick_bytes(low, high, 0x3210 + 0x1111 * skew);
}
#endif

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

// With SATURATE_U8 or SATURATE_S8, each lane is first clamped to that type.
INLINE uint low_bytes(int4 v)
{
#if SATURATE_U8 || SATURATE_S8
    uint bytes = 0;
    UNROLL for (int i = 0; i < 2; i++, v = v.zwxy) __asm__("cvt.pack.sat."
#if SATURATE_U8
                                                           "u8"
#else
                                                           "s8"
#endif
                                                           ".s32.b32 %0, %1, %2, %0;" :
                                                           "+r"(bytes) : "r"(v.w),
                                                           "r"(v.z));
    return bytes;
#else

    return pick_bytes(pick_bytes(v.x, v.y, 0x40), pick_bytes(v.z, v.w, 0x40), 0x5410);
#endif
}

#if X86
// PoCL's built-ins move and convert one element at a time; Clang's own forms stay vectors.
#define LOOSE(type)                                                                                \
    struct __attribute__((packed, may_alias)) {                                                    \
        type all;                                                                                  \
    }
#define LOAD_VECTOR(space, type, pointer) (((const space LOOSE(type) *)(pointer))->all)
#define STORE_VECTOR(space, type, value, pointer) (((space LOOSE(type) *)(pointer))->all = (value))
#define CONVERT_VECTOR(type, value) __builtin_convertvector(value, type)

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

#if TENSOR_CORES
// The warp's 16x8 tile += 16x32 bytes (see UNSIGNED_A) times 32x8 signed bytes.
INLINE int4 matrix_tile(uint4 a, uint2 b, int4 sum)
{
    int s0 = sum.x, s1 = sum.y, s2 = sum.z, s3 = sum.w;
    __asm__ volatile("mma.sync.aligned.m16n8k32.row.col.s32."
#if UNSIGNED_A
                     "u8"
#else
                     "s8"
#endif
                     ".s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                     : "+r"(s0), "+r"(s1), "+r"(s2), "+r"(s3)
                     : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
    return (int4)(s0, s1, s2, s3);
}

// The value of the lane whose number differs from this one's by `bits`. All of the warp take part.
INLINE uint exchange_in_warp(uint value, int bits)
{
    __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(bits));
    return value;
}

// Four 8x16-byte matrices; each lane of the warp points to one row.
INLINE uint4 matrix_load(const __local uchar *row)
{
    uint m0, m1, m2, m3;
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(m0), "=r"(m1), "=r"(m2), "=r"(m3)
                     : "r"((uint)(size_t)row)
                     : "memory");
    return (uint4)(m0, m1, m2, m3);
}

// A group that sees the increment also sees what the other group wrote before it.
INLINE void increment_release(__global uint *counter)
{
    __asm__ volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"((ulong)counter) : "memory");
}

INLINE uint load_acquire(const __global uint *counter)
{
    uint value;
    __asm__ volatile("ld.acquire.gpu.global.u32 %0, [%1];"
                     : "=r"(value)
                     : "l"((ulong)counter)
                     : "memory");
    return value;
}

INLINE void copy_16_later(__local uchar *to, const __global uchar *from)
{
    __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((uint)(size_t)to),
                     "l"((ulong)from)
                     : "memory");
}

#define CLOSE_COPY_GROUP() __asm__ volatile("cp.async.commit_group;" ::: "memory")
#define AWAIT_COPY_GROUPS(left) __asm__ volatile("cp.async.wait_group %0;" ::"n"(left) : "memory")
#endif
