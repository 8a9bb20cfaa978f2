/* The matrix of Gaussian units: distance and exponential in one pass. */
#include "tile.h"

enum { POINTS_A_TURN = 64 };

pc_status PC_KERNEL(gaussian_units)(const pc_job *job, ptrdiff_t inputs, ptrdiff_t point_count, const float *points,
                                    ptrdiff_t centre_count, const float *centres, float *out)
{
    float *tiles = pc_allocate(pc_pieces(centre_count, TILE) * TILE * inputs, sizeof(float));
    if (!tiles) return PC_NO_MEMORY;
    for (ptrdiff_t c = 0; c < centre_count; c++)
        for (ptrdiff_t j = 0; j < inputs; j++) tiles[tile_index(c, j, inputs)] = centres[c * inputs + j];

    PC_PARALLEL_FOR(job, (inputs + 10.0) * point_count * centre_count)
    for (ptrdiff_t first = 0; first < point_count; first += POINTS_A_TURN)
        for (ptrdiff_t c = 0; c < centre_count; c += TILE)
            for (ptrdiff_t p = first; p < pc_min(first + POINTS_A_TURN, point_count); p++) {
                vf costs[TILE_VECTORS];
                EACH_VECTOR(v) costs[v] = vf_splat(0);
                for (ptrdiff_t j = 0; j < inputs; j++)
                    add_squared_differences(costs, tiles + c * inputs + j * TILE, points[p * inputs + j]);
                EACH_VECTOR(v) costs[v] *= (float)(TO_BITS * TO_BITS);
                exp2_minus(costs);
                exp2_minus(costs + HALF_TILE);
                memcpy(out + p * centre_count + c, costs, (size_t)pc_min(TILE, centre_count - c) * sizeof *out);
            }
    pc_free(tiles);
    return PC_OK;
}
