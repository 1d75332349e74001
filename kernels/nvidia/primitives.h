// Inline PTX that has no portable counterpart.
#pragma once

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

#if TENSOR_CORES
#if REAL
// The warp's 16x8 floats += 16x16 halves times 16x8. Their words lie as those of bytes do.
INLINE int4 matrix_tile(uint4 a, uint2 b, int4 sum)
{
    float s0 = as_float(sum.x), s1 = as_float(sum.y), s2 = as_float(sum.z), s3 = as_float(sum.w);
    __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
                     " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                     : "+f"(s0), "+f"(s1), "+f"(s2), "+f"(s3)
                     : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
    return as_int4((float4)(s0, s1, s2, s3));
}
#else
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
#endif

// The value of the thread whose number differs from this one's by `bits`. All of the warp take
// part.
INLINE uint exchange_in_warp(uint value, int bits)
{
    __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(bits));
    return value;
}

// Four 8x16-byte matrices; each thread of the warp points to one row.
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
