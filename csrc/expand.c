/* Layer expansion: the chosen products of two layers' nodes. */
#include "kernel.h"

pc_status PC_KERNEL(expand)(const pc_job *job, ptrdiff_t rows, const double *left, const double *right,
                            ptrdiff_t count, const int64_t *pairs, const double *scales, double *out)
{
    PC_PARALLEL_FOR(job, 8.0 * rows * count)
    for (ptrdiff_t k = 0; k < count; k++) {
        const double *a = left + pairs[2 * k] * rows, *b = right + pairs[2 * k + 1] * rows, scale = scales[k];
        double *restrict node = out + k * rows;
        for (ptrdiff_t r = 0; r < rows; r++) node[r] = a[r] * b[r] * scale;
    }
    return PC_OK;
}
