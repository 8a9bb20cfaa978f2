/* The mean and variance of each gap given its row's known cells, for x = loadings * u + noise with u ~ N(0, I).
 *
 * `spread` starts as the covariance of u given a complete row. Each gap takes its column's evidence back out by a
 * rank-one update (Sherman and Morrison), so a row costs FACTORS^2 a gap and needs no factorisation. */
#include <math.h>

#include "kernel.h"

enum { FACTORS = PC_GAP_FACTORS, VECTORS = FACTORS / VD, ROWS_A_TURN = 64 };

#define EACH_VECTOR(v) PC_UNROLL for (int v = 0; v < VECTORS; v++)

/* out = spread * x, and the result is x . out. */
PC_INLINE double apply(const double *spread, const double *x, double *out)
{
    vd sums[VECTORS], dot = vd_splat(0);
    EACH_VECTOR(v) sums[v] = dot;
    for (int f = 0; f < FACTORS; f++) EACH_VECTOR(v) sums[v] += vd_splat(x[f]) * vd_load(spread + f * FACTORS + v * VD);
    EACH_VECTOR(v) {
        vd_store(out + v * VD, sums[v]);
        dot += sums[v] * vd_load(x + v * VD);
    }
    return vd_sum(dot);
}

PC_INLINE void add_multiple(double *to, double times, const double *x)
{
    EACH_VECTOR(v) vd_store(to + v * VD, vd_load(to + v * VD) + vd_splat(times) * vd_load(x + v * VD));
}

static void fill_row(ptrdiff_t stride, ptrdiff_t columns, const double *loadings, const double *noise,
                     const double *complete_spread, double *cells, double *variances)
{
    double spread[FACTORS * FACTORS], pull[FACTORS] = {0}, along[FACTORS];
    memcpy(spread, complete_spread, sizeof spread);
    for (ptrdiff_t j = 0; j < columns; j++) {
        const double *loading = loadings + j * FACTORS;
        if (!isnan(cells[j * stride])) {
            add_multiple(pull, cells[j * stride] / noise[j], loading);
            continue;
        }
        double scale = 1 / (noise[j] - apply(spread, loading, along));
        for (int f = 0; f < FACTORS; f++) add_multiple(spread + f * FACTORS, scale * along[f], along);
    }
    for (ptrdiff_t j = 0; j < columns; j++) {
        if (!isnan(cells[j * stride])) continue;
        variances[j * stride] = noise[j] + apply(spread, loadings + j * FACTORS, along);
        vd mean = vd_splat(0);
        EACH_VECTOR(v) mean += vd_load(along + v * VD) * vd_load(pull + v * VD);
        cells[j * stride] = vd_sum(mean);
    }
}

pc_status PC_KERNEL(fill_gaps)(const pc_job *job, ptrdiff_t rows, ptrdiff_t columns, const double *loadings,
                               const double *noise, const double *complete_spread, double *cells, double *variances)
{
    PC_PARALLEL_FOR(job, 2.0 * FACTORS * rows * columns)
    for (ptrdiff_t first = 0; first < rows; first += ROWS_A_TURN) {
        ptrdiff_t count = pc_min(ROWS_A_TURN, rows - first);
        int incomplete[ROWS_A_TURN] = {0};
        for (ptrdiff_t j = 0; j < columns; j++)
            for (ptrdiff_t r = 0; r < count; r++) incomplete[r] |= isnan(cells[j * rows + first + r]);
        for (ptrdiff_t r = 0; r < count; r++)
            if (incomplete[r])
                fill_row(rows, columns, loadings, noise, complete_spread, cells + first + r, variances + first + r);
    }
    return PC_OK;
}
