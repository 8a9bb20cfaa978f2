/* For each set of rows and each binned input, the cut that best divides the set's residual.
 *
 * Let the set have the summed residual G and curvature H, and its rows up to the cut g and h. The gain is the score test,
 * with a unit ridge, for the product of the set and the cut in a logistic model that has each of them alone:
 *     (g - G h / H)^2 / (h (1 - h / H) outside + 1),
 * where `outside` is the share of all rows' curvature that is not in the set, and at least LEAST_OUTSIDE. */
#include "kernel.h"

#define LEAST_OUTSIDE 0.2

typedef struct {
    double residual, curvature;
} sums;

static void scan(const sums *bins, int count, double total, double *gain, int32_t *cut)
{
    sums all = {0, 1e-300}, below = {0, 0};
    for (int b = 0; b < count; b++) all.residual += bins[b].residual, all.curvature += bins[b].curvature;
    int last = count - 1;
    while (last > 0 && bins[last].curvature == 0) last--;
    double best = 0, per_curvature = 1 / all.curvature, outside = 1 - all.curvature / total;
    outside = outside > LEAST_OUTSIDE ? outside : LEAST_OUTSIDE;
    *cut = 0;
    for (int b = 0; b < last; b++) {
        below.residual += bins[b].residual, below.curvature += bins[b].curvature;
        double share = below.curvature * per_curvature, excess = below.residual - all.residual * share;
        double spread = below.curvature * (1 - share) * outside + 1;
        /* The margin lets the first of equal gains win, whatever the rounding. */
        if (excess * excess > best * spread * (1 + 1e-9)) best = excess * excess / spread, *cut = b;
    }
    *gain = best;
}

pc_status PC_KERNEL(best_cuts)(const pc_job *job, ptrdiff_t rows, ptrdiff_t inputs, const uint8_t *bins,
                               const double *residual, const double *curvature, ptrdiff_t set_count,
                               const uint8_t *sets, double *gains, int32_t *cuts)
{
    uint8_t highest = 0;
    for (ptrdiff_t i = 0; i < rows * inputs; i++) highest = bins[i] > highest ? bins[i] : highest;
    int width = highest + 1;
    double total = 1e-300;
    for (ptrdiff_t r = 0; r < rows; r++) total += curvature[r];
    sums *histograms = pc_allocate(set_count * inputs * width, sizeof(sums));
    if (!histograms) return PC_NO_MEMORY;

    PC_PARALLEL_FOR(job, 4.0 * set_count * rows * inputs)
    for (ptrdiff_t s = 0; s < set_count; s++) {
        sums *restrict own = histograms + s * inputs * width;
        for (ptrdiff_t r = 0; r < rows; r++) {
            if (!sets[s * rows + r]) continue;
            const sums row = {residual[r], curvature[r]};
            for (ptrdiff_t j = 0; j < inputs; j++) {
                sums *bin = own + j * width + bins[r * inputs + j];
                bin->residual += row.residual, bin->curvature += row.curvature;
            }
        }
        for (ptrdiff_t j = 0; j < inputs; j++)
            scan(own + j * width, width, total, gains + s * inputs + j, cuts + s * inputs + j);
    }
    pc_free(histograms);
    return PC_OK;
}
