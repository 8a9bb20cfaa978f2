/* Minimise mean(max(0, 1 - sign * node . v)) + penalty / 2 * |v|^2 by stochastic gradient descent.
 *
 * A step takes BATCH rows, which hides the latency of their dot products. Step t has the size
 * 1 / (1 / first_step + penalty * t), and the answer is the mean of v over the second half of the steps. */
#include "kernel.h"

enum { BATCH = 8, STEPS_A_TURN = 2048 };

typedef struct {
    const float *rows; /* sign * nodes, by rows of `stride` */
    ptrdiff_t stride;
    const int32_t *order;
    ptrdiff_t steps;
} patients;

/* Take steps `from` to `to`. `used` is 1 for the classifier's own nodes and 0 after them. */
static void descend(const patients *data, ptrdiff_t from, ptrdiff_t to, ptrdiff_t width, double penalty,
                    double first_step, const float *used, float *v, float *total)
{
    for (ptrdiff_t t = from; t < to; t++) {
        const float *row[BATCH];
        vf margin[BATCH], pull[BATCH];
        PC_UNROLL for (int b = 0; b < BATCH; b++) {
            row[b] = data->rows + data->order[t * BATCH + b] * data->stride;
            margin[b] = vf_splat(0);
        }
        /* The rows come in random order, which no processor can foresee. */
        const int32_t *coming = data->order + pc_min(t + 2, data->steps - 1) * BATCH;
        for (ptrdiff_t j = 0; j < width; j += 16)
            PC_UNROLL for (int b = 0; b < BATCH; b++) PC_PREFETCH(data->rows + coming[b] * data->stride + j);
        for (ptrdiff_t j = 0; j < width; j += VF)
            PC_UNROLL for (int b = 0; b < BATCH; b++) margin[b] += vf_load(row[b] + j) * vf_load(v + j);

        double step = 1 / (1 / first_step + penalty * t);
        vf share = vf_splat((float)(step / BATCH)), decay = vf_splat((float)(1 - step * penalty));
        PC_UNROLL for (int b = 0; b < BATCH; b++)
            pull[b] = VF_WHERE(vf_splat(vf_sum(margin[b])) < vf_splat(1), share, vf_splat(0));

        vf counted = vf_splat(t >= data->steps / 2);
        for (ptrdiff_t j = 0; j < width; j += VF) {
            vf next = decay * vf_load(v + j);
            PC_UNROLL for (int b = 0; b < BATCH; b++) next += pull[b] * vf_load(row[b] + j);
            next *= vf_load(used + j);
            vf_store(v + j, next);
            vf_store(total + j, vf_load(total + j) + counted * next);
        }
    }
}

pc_status PC_KERNEL(train_hinge)(const pc_job *job, ptrdiff_t rows, ptrdiff_t width, const double *nodes,
                                 const double *signs, ptrdiff_t visits, const int32_t *order, ptrdiff_t classifiers,
                                 const int64_t *widths, const double *penalties, const double *first_steps,
                                 double *out)
{
    ptrdiff_t stride = pc_pieces(width, 16) * 16, steps = visits / BATCH;
    float *signed_rows = pc_allocate((rows + 3 * classifiers) * stride, sizeof(float));
    if (!signed_rows) return PC_NO_MEMORY;
    float *state = signed_rows + rows * stride;

    PC_PARALLEL_FOR(job, 16.0 * rows * width)
    for (ptrdiff_t first = 0; first < rows; first += 64)
        for (ptrdiff_t j = 0; j < width; j++)
            for (ptrdiff_t r = first; r < pc_min(first + 64, rows); r++)
                signed_rows[r * stride + j] = (float)(signs[r] * nodes[j * rows + r]);
    for (ptrdiff_t m = 0; m < classifiers; m++)
        for (ptrdiff_t j = 0; j < widths[m]; j++) state[3 * m * stride + j] = 1;
    memset(out, 0, (size_t)(classifiers * width) * sizeof *out);

    patients data = {signed_rows, stride, order, steps};
    pc_status status = PC_OK;
    for (ptrdiff_t from = 0; from < steps && status == PC_OK; from += STEPS_A_TURN) {
        ptrdiff_t to = pc_min(from + STEPS_A_TURN, steps);
        PC_PARALLEL_FOR(job, 4.0 * (to - from) * BATCH * stride * (classifiers - 1))
        for (ptrdiff_t m = 0; m < classifiers; m++) {
            float *used = state + 3 * m * stride, *v = used + stride, *total = v + stride;
            descend(&data, from, to, widths[m], penalties[m], first_steps[m], used, v, total);
            /* Emptied into doubles at each turn, a float total loses nothing that matters. */
            for (ptrdiff_t j = 0; j < widths[m]; j++) {
                out[m * width + j] += total[j] / (double)(steps - steps / 2);
                total[j] = 0;
            }
        }
        if (to < steps && pc_cancelled(job, (double)to / steps)) status = PC_CANCELLED;
    }
    pc_free(signed_rows);
    return status;
}
