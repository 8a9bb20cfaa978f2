/* Kohonen's winner takes all, on each input alone: the nearest centre moves 1 / (wins + 1) of the way to a value,
 * which keeps it at the mean of its starting place and the values that it has won. */
#include <math.h>

#include "kernel.h"

static int16_t pull_nearest(double value, ptrdiff_t functions, double *centres, int64_t *wins)
{
    ptrdiff_t nearest = 0;
    double least = fabs(value - centres[0]);
    for (ptrdiff_t c = 1; c < functions; c++) {
        double distance = fabs(value - centres[c]);
        nearest = distance < least ? c : nearest;
        least = distance < least ? distance : least;
    }
    wins[nearest]++;
    centres[nearest] += (value - centres[nearest]) / (double)(wins[nearest] + 1);
    return (int16_t)nearest;
}

pc_status PC_KERNEL(kohonen)(const pc_job *job, ptrdiff_t rows, ptrdiff_t inputs, const double *values,
                             ptrdiff_t functions, double *centres, int64_t *wins, int16_t *winners)
{
    ptrdiff_t stride = pc_turns_between_reports(job, 16.0 * inputs * functions);
    for (ptrdiff_t r = 0; r < rows; r++) {
        if (r && r % stride == 0 && pc_cancelled(job, (double)r / rows)) return PC_CANCELLED;
        for (ptrdiff_t j = 0; j < inputs; j++) {
            double value = values[r * inputs + j];
            winners[r * inputs + j] =
                isnan(value) ? -1 : pull_nearest(value, functions, centres + j * functions, wins + j * functions);
        }
    }
    return PC_OK;
}
