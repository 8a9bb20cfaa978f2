/* For each set of rows and each binned input, the side of a cut whose rows best explain the residual.
 *
 * Rows with summed residual g and curvature h gain g^2 / (h (1 - h / total) + 1), where `total` is the curvature of
 * all rows: the score test for adding their indicator, with a unit ridge, to a logistic model with an intercept. */
#include "kernel.h"

typedef struct {
    double residual, curvature;
} sums;

static void scan(const sums *bins, int count, double total, double *gain, int32_t *choice)
{
    sums all = {0, 0}, below = {0, 0};
    for (int b = 0; b < count; b++) all.residual += bins[b].residual, all.curvature += bins[b].curvature;
    int last = count - 1;
    while (last > 0 && bins[last].curvature == 0) last--;
    double best = 0;
    *choice = 0;
    for (int b = 0; b < last; b++) {
        if (bins[b].curvature == 0) continue;
        below.residual += bins[b].residual, below.curvature += bins[b].curvature;
        const sums sides[2] = {below, {all.residual - below.residual, all.curvature - below.curvature}};
        for (int above = 0; above < 2; above++) {
            double square = sides[above].residual * sides[above].residual;
            double spread = sides[above].curvature * (1 - sides[above].curvature / total) + 1;
            /* The margin lets the first of equal gains win, whatever the rounding. */
            if (square > best * spread * (1 + 1e-9)) best = square / spread, *choice = 2 * b + above;
        }
    }
    *gain = best;
}

pc_status PC_KERNEL(best_cuts)(const pc_job *job, ptrdiff_t rows, ptrdiff_t inputs, const uint8_t *bins,
                               const double *residual, const double *curvature, ptrdiff_t set_count,
                               const uint8_t *sets, double *gains, int32_t *choices)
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
            scan(own + j * width, width, total, gains + s * inputs + j, choices + s * inputs + j);
    }
    pc_free(histograms);
    return PC_OK;
}
