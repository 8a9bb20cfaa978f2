/* Stored points in tiles of TILE, laid out [tile][input][point], so that a query meets a whole tile in registers. */
#ifndef PC_TILE_H
#define PC_TILE_H

#include "kernel.h"

enum { TILE_VECTORS = 8, TILE = TILE_VECTORS * VF };

#define EACH_VECTOR(v) PC_UNROLL for (int v = 0; v < TILE_VECTORS; v++)

/* The square root of log2(e) / 2. With coordinates scaled by it, a Gaussian is 2^-(squared distance). */
#define TO_BITS 0.8493218002880191

static inline ptrdiff_t tile_index(ptrdiff_t point, ptrdiff_t input, ptrdiff_t inputs)
{
    return (point / TILE * inputs + input) * TILE + point % TILE;
}

PC_INLINE void add_squared_differences(vf costs[TILE_VECTORS], const float *stored, float value)
{
    EACH_VECTOR(v) {
        vf difference = vf_splat(value) - vf_load(stored + v * VF);
        costs[v] += difference * difference;
    }
}

#endif
