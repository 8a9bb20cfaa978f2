/* Vectors of PC_VECTOR_BYTES: `vf` holds VF floats, `vd` holds VD doubles, and + - * work on both.
 * Without the vector extensions of gcc and clang, a vector is one number. */
#ifndef PC_SIMD_H
#define PC_SIMD_H

#include <stdint.h>
#include <string.h>

#if defined(__GNUC__) && PC_VECTOR_BYTES
typedef float vf __attribute__((vector_size(PC_VECTOR_BYTES)));
typedef double vd __attribute__((vector_size(PC_VECTOR_BYTES)));
typedef int32_t vi __attribute__((vector_size(PC_VECTOR_BYTES)));
#define PC_INLINE static inline __attribute__((always_inline))
#define PC_UNROLL _Pragma("GCC unroll 16")
/* Lane by lane, `test ? yes : no`. */
#define VF_WHERE(test, yes, no) ((vf)(((test) & (vi)(yes)) | (~(test) & (vi)(no))))
#else
typedef float vf;
typedef double vd;
typedef int32_t vi;
#define PC_INLINE static inline
#define PC_UNROLL
#define VF_WHERE(test, yes, no) ((test) ? (yes) : (no))
#endif

/* gcc does not find the one instruction for a minimum by itself. */
#if PC_VECTOR_BYTES == 64 && defined(__AVX512F__)
#include <immintrin.h>
#define VF_MIN _mm512_min_ps
#elif PC_VECTOR_BYTES == 32 && defined(__AVX__)
#include <immintrin.h>
#define VF_MIN _mm256_min_ps
#else
#define VF_MIN(a, b) VF_WHERE((a) < (b), a, b)
#endif

enum { VF = sizeof(vf) / sizeof(float), VD = sizeof(vd) / sizeof(double) };

/* Loads and stores at any address, a number in every lane, and the sum of the lanes. */
#define PC_VECTOR_BASICS(vector, number, lanes)                                             \
    PC_INLINE vector vector##_load(const number *from)                                      \
    {                                                                                       \
        vector v;                                                                           \
        memcpy(&v, from, sizeof v);                                                         \
        return v;                                                                           \
    }                                                                                       \
    PC_INLINE void vector##_store(number *to, vector v) { memcpy(to, &v, sizeof v); }       \
    PC_INLINE vector vector##_splat(number x) { return x - (vector){0}; }                   \
    PC_INLINE number vector##_sum(vector v)                                                 \
    {                                                                                       \
        number lane[lanes];                                                                 \
        vector##_store(lane, v);                                                            \
        PC_UNROLL for (int half = lanes / 2; half; half /= 2)                               \
            PC_UNROLL for (int i = 0; i < half; i++) lane[i] += lane[i + half];             \
        return lane[0];                                                                     \
    }

PC_VECTOR_BASICS(vf, float, VF)
PC_VECTOR_BASICS(vd, double, VD)
PC_VECTOR_BASICS(vi, int32_t, VF)

PC_INLINE vf vf_min(vf a, vf b) { return VF_MIN(a, b); }

/* 2^-x for x >= 0, to a relative 2e-7. It stops falling at 2^-100, before numbers turn subnormal and slow. */
PC_INLINE vf vf_exp2_minus(vf x)
{
    /* Adding 1.5 * 2^23 leaves the nearest whole number in the low bits; 127 more is a float's exponent bias. */
    const vf rounder = vf_splat(12582912.0f + 127.0f);
    x = vf_min(x, vf_splat(100.0f));
    vf whole = rounder - x, f = (rounder - whole) - x, power;
    vi bits;
    memcpy(&bits, &whole, sizeof bits);
    bits = (bits & 0xff) << 23;
    memcpy(&power, &bits, sizeof power);
    vf series = ((((1.32647272e-3f * f + 9.67151265e-3f) * f + 5.55073374e-2f) * f + 2.40222421e-1f) * f +
                 6.93146978e-1f) * f + 1.0f;
    return series * power;
}

#endif
