/* Stored rows and queries, laid out for sums.c. A pair's cost is -log2 of its kernel. */
#ifndef PC_COSTS_H
#define PC_COSTS_H

#include <math.h>

#include "tile.h"

#define LN2 0.6931471805599453
/* The cost of padding and of a query's own group. FAR bounds coordinates, so that real costs stay well below it. */
#define ABSENT 1e37f
#define FAR 1e15
/* |x - c|^2 = |x|^2 + |c|^2 - 2 x.c is half the work, and as exact while |x|^2 is below this for each input. */
#define NEAR_ORIGIN 16.0

typedef struct {
    double scale, origin;
    double low, high; /* of the stored coordinates */
    int nominal, has_gaps;
} axis;

typedef struct {
    ptrdiff_t inputs, padded;
    axis *axes;
    float *tiles;
    float *offsets;         /* the cost of each row's count */
    float *squared_offsets; /* plus the row's squared norm over the plain axes */
    ptrdiff_t plain_axes;
    int32_t *groups;
} memory;

/* What one input of one query adds to a cost. */
typedef struct {
    int32_t start; /* in a tile */
    float value;
    float apart; /* nominal: the cost of another level; graded: twice the query's distance outside the stored range */
    float gap;   /* the cost of a stored gap */
} term;

/* Terms are sorted by kind: plain differences, then graded ones that need more, then nominal ones. */
typedef struct {
    vf least, sum;
    term *terms;
    ptrdiff_t plain_end, graded_end, end;
    int by_products; /* the plain terms hold -2 x */
    double common; /* the cost that all stored rows share, kept out of floats where it would drown the rest */
} query;

static int is_plain(const axis *a) { return !a->nominal && !a->has_gaps && a->scale != 0; }

static double coordinate(const axis *a, double value)
{
    if (a->nominal) return value;
    double scaled = (value - a->origin) * a->scale;
    return scaled > FAR ? FAR : scaled < -FAR ? -FAR : scaled;
}

static void remember(memory *m, ptrdiff_t count, const double *stored, const double *counts, const int32_t *groups)
{
    /* The origin is the mean, where floats are densest. */
    for (ptrdiff_t j = 0; j < m->inputs; j++) {
        ptrdiff_t sampled = 0;
        for (ptrdiff_t s = 0; s < count; s += 1 + count / 64)
            if (!isnan(stored[s * m->inputs + j]))
                m->axes[j].origin += (stored[s * m->inputs + j] - m->axes[j].origin) / (double)++sampled;
    }
    for (ptrdiff_t s = 0; s < count; s++) {
        for (ptrdiff_t j = 0; j < m->inputs; j++) {
            axis *a = m->axes + j;
            float value = (float)coordinate(a, stored[s * m->inputs + j]);
            m->tiles[tile_index(s, j, m->inputs)] = value;
            a->has_gaps |= isnan(value);
            a->low = value < a->low ? value : a->low;
            a->high = value > a->high ? value : a->high;
        }
        m->offsets[s] = counts[s] == 1 ? 0 : (float)-log2(counts[s]);
        m->groups[s] = groups ? groups[s] : 0;
    }
    for (ptrdiff_t s = count; s < m->padded; s++) m->offsets[s] = ABSENT;

    for (ptrdiff_t j = 0; j < m->inputs; j++) m->plain_axes += is_plain(m->axes + j);
    for (ptrdiff_t first = 0; first < m->padded; first += TILE) {
        vf norms[TILE_VECTORS];
        memcpy(norms, m->offsets + first, sizeof norms);
        for (ptrdiff_t j = 0; j < m->inputs; j++)
            if (is_plain(m->axes + j)) add_squared_differences(norms, m->tiles + tile_index(first, j, m->inputs), 0);
        memcpy(m->squared_offsets + first, norms, sizeof norms);
    }
}

static void prepare(query *q, const memory *m, const double *values, const double *gap_logs)
{
    ptrdiff_t *ends[] = {&q->plain_end, &q->graded_end, &q->end}, count = 0;
    q->common = 0;
    for (int kind = 0; kind < 3; *ends[kind++] = count)
        for (ptrdiff_t j = 0; j < m->inputs; j++) {
            const axis *a = m->axes + j;
            if (isnan(values[j]) || a->scale == 0 || a->nominal != (kind == 2)) continue;
            double x = coordinate(a, values[j]), inside = x;
            if (!a->nominal && a->low <= a->high && (x < a->low - 1 || x > a->high + 1))
                inside = x < a->low ? a->low : a->high;
            double beyond = x - inside;
            if (!a->nominal && kind != (a->has_gaps || beyond != 0)) continue;
            /* (x - c)^2 = beyond^2 + (inside - c) * (inside - c + 2 beyond) */
            double apart = a->nominal ? fmin(a->scale * a->scale, FAR * FAR) : 2 * beyond;
            double gap = a->has_gaps ? fmin(-gap_logs[j] / LN2, FAR * FAR) - beyond * beyond : apart;
            q->terms[count++] = (term){(int32_t)(j * TILE), (float)inside, (float)apart, (float)gap};
            q->common += beyond * beyond;
        }
    double norm = 0;
    for (ptrdiff_t t = 0; t < q->plain_end; t++) norm += (double)q->terms[t].value * q->terms[t].value;
    q->by_products = q->plain_end == m->plain_axes && norm < NEAR_ORIGIN * m->plain_axes;
    if (q->by_products) {
        for (ptrdiff_t t = 0; t < q->plain_end; t++) q->terms[t].value *= -2;
        q->common += norm;
    }
    q->least = vf_splat(ABSENT);
    q->sum = vf_splat(0);
}

#endif
