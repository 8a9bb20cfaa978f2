/* Sums of Gaussian kernels, with distance, exponential and sum in one pass and no matrix of distances.
 *
 * A pair's cost is -log2 of its kernel. Each query keeps the least cost that it has met and sums 2^(least - cost),
 * so a sum is right even where every kernel underflows. */
#include <math.h>

#include "tile.h"

enum { TRIO = 3, QUERIES_A_TURN = 8 * TRIO };

#define LN2 0.6931471805599453
/* The cost of padding and of a query's own group. FAR bounds coordinates, so that real costs stay well below it. */
#define ABSENT 1e37f
#define FAR 1e15
/* A million kernels this far above the least cost add less than a float's rounding error. */
#define NEGLIGIBLE 42.0f
/* |x - c|^2 = |x|^2 + |c|^2 - 2 x.c takes half the operations, and is as exact while |x|^2 is below this, an input. */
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
            double gap = a->has_gaps ? fmin(-gap_logs[j] / LN2, FAR * FAR) - beyond * beyond : 0;
            double apart = a->nominal ? fmin(a->scale * a->scale, FAR * FAR) : 2 * beyond;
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

PC_INLINE void lower_least(query *q, vf costs)
{
    vf fall[HALF_TILE], least = vf_splat(vf_least(costs));
    EACH_OF_HALF(v) fall[v] = q->least - least;
    exp2_minus(fall);
    q->sum *= fall[0];
    q->least = least;
}

/* The plain terms of three queries at once, so that each load serves three. `lead` is one that goes by products. */
PC_INLINE void multiply_trio(const query *trio, const query *lead, const memory *m, ptrdiff_t first,
                             vf products[TRIO][TILE_VECTORS])
{
    for (int start = 0; start < TILE_VECTORS; start += HALF_TILE) {
        const float *tile = m->tiles + first * m->inputs + start * VF;
        vf sums[TRIO][HALF_TILE];
        PC_UNROLL for (int q = 0; q < TRIO; q++)
            EACH_OF_HALF(v) sums[q][v] = vf_load(m->squared_offsets + first + (start + v) * VF);
        for (ptrdiff_t t = 0; t < m->plain_axes; t++)
            EACH_OF_HALF(v) {
                vf stored = vf_load(tile + lead->terms[t].start + v * VF);
                PC_UNROLL for (int q = 0; q < TRIO; q++) sums[q][v] += trio[q].terms[t].value * stored;
            }
        PC_UNROLL for (int q = 0; q < TRIO; q++)
            EACH_OF_HALF(v) products[q][start + v] = sums[q][v];
    }
}

PC_INLINE void add_tile(query *q, const memory *m, ptrdiff_t first, const vf *products, const int32_t *group)
{
    const float *tile = m->tiles + first * m->inputs;
    const term *t = q->terms;
    vf costs[TILE_VECTORS];
    if (q->by_products) {
        EACH_VECTOR(v) costs[v] = products[v];
        t += q->plain_end;
    } else {
        EACH_VECTOR(v) costs[v] = vf_load(m->offsets + first + v * VF);
        for (; t < q->terms + q->plain_end; t++) add_squared_differences(costs, tile + t->start, t->value);
    }
    for (; t < q->terms + q->graded_end; t++)
        EACH_VECTOR(v) {
            vf difference = vf_splat(t->value) - vf_load(tile + t->start + v * VF);
            costs[v] += VF_WHERE(difference == difference, difference * (difference + t->apart), vf_splat(t->gap));
        }
    for (; t < q->terms + q->end; t++)
        EACH_VECTOR(v) {
            vf level = vf_load(tile + t->start + v * VF);
            vf other = VF_WHERE(level == level, vf_splat(t->apart), vf_splat(t->gap));
            costs[v] += VF_WHERE(level == vf_splat(t->value), vf_splat(0), other);
        }
    if (group)
        EACH_VECTOR(v)
            costs[v] = VF_WHERE(vi_load(m->groups + first + v * VF) == vi_splat(*group), vf_splat(ABSENT), costs[v]);

    vf least = vf_min(vf_min(vf_min(costs[0], costs[1]), vf_min(costs[2], costs[3])),
                      vf_min(vf_min(costs[4], costs[5]), vf_min(costs[6], costs[7])));
    if (!vf_any_below(least - q->least, vf_splat(NEGLIGIBLE))) return;
    if (vf_any_below(least, q->least)) lower_least(q, least);
    EACH_VECTOR(v) costs[v] -= q->least;
    exp2_minus(costs);
    exp2_minus(costs + HALF_TILE);
    q->sum += ((costs[0] + costs[1]) + (costs[2] + costs[3])) + ((costs[4] + costs[5]) + (costs[6] + costs[7]));
}

static double log_sum(const query *q)
{
    double least = vf_least(q->least);
    return least > ABSENT / 2 ? -INFINITY : log(vf_sum(q->sum)) - LN2 * (least + q->common);
}

/* A few queries meet each tile while it is in the nearest cache. */
static void answer(const memory *m, ptrdiff_t count, const double *values, const double *gap_logs,
                   const int32_t *groups, term *terms, double *out)
{
    query queries[QUERIES_A_TURN];
    vf products[QUERIES_A_TURN][TILE_VECTORS];
    for (ptrdiff_t q = 0; q < QUERIES_A_TURN; q++) {
        queries[q] = (query){.terms = terms + pc_min(q, count - 1) * m->inputs};
        if (q < count) prepare(queries + q, m, values + q * m->inputs, gap_logs ? gap_logs + q * m->inputs : NULL);
    }
    for (ptrdiff_t first = 0; first < m->padded; first += TILE) {
        for (ptrdiff_t q = 0; q < count; q += TRIO) {
            const query *lead = queries + q + (queries[q].by_products ? 0 : queries[q + 1].by_products ? 1 : 2);
            if (lead->by_products) multiply_trio(queries + q, lead, m, first, products + q);
        }
        for (ptrdiff_t q = 0; q < count; q++) add_tile(queries + q, m, first, products[q], groups ? groups + q : NULL);
    }
    for (ptrdiff_t q = 0; q < count; q++) out[q] = log_sum(queries + q);
}

pc_status PC_KERNEL(log_kernel_sums)(const pc_job *job, ptrdiff_t inputs, const double *scales,
                                     const uint8_t *nominal, ptrdiff_t query_count, const double *queries,
                                     const double *gap_logs, const int32_t *query_groups, ptrdiff_t stored_count,
                                     const double *stored, const double *counts, const int32_t *stored_groups,
                                     double *out)
{
    memory m = {.inputs = inputs, .padded = pc_pieces(stored_count, TILE) * TILE};
    double operations = (inputs + 10.0) * (m.padded + 4 * TILE); /* for one query */
    ptrdiff_t stride = pc_min(query_count, QUERIES_A_TURN * pc_turns_between_reports(job, QUERIES_A_TURN * operations));
    m.axes = pc_allocate(inputs, sizeof *m.axes);
    m.tiles = pc_allocate(m.padded * inputs, sizeof *m.tiles);
    m.offsets = pc_allocate(2 * m.padded, sizeof *m.offsets);
    m.groups = pc_allocate(m.padded, sizeof *m.groups);
    term *terms = pc_allocate(stride * inputs, sizeof *terms);
    pc_status status = m.axes && m.tiles && m.offsets && m.groups && terms ? PC_OK : PC_NO_MEMORY;

    if (status == PC_OK) {
        m.squared_offsets = m.offsets + m.padded;
        for (ptrdiff_t j = 0; j < inputs; j++)
            m.axes[j] = (axis){.scale = scales[j] * TO_BITS, .low = INFINITY, .high = -INFINITY, .nominal = nominal[j]};
        remember(&m, stored_count, stored, counts, stored_groups);
    }
    for (ptrdiff_t from = 0; from < query_count && status == PC_OK; from += stride) {
        ptrdiff_t to = pc_min(from + stride, query_count);
        PC_PARALLEL_FOR(job, operations * (to - from - QUERIES_A_TURN))
        for (ptrdiff_t q = from; q < to; q += QUERIES_A_TURN)
            answer(&m, pc_min(QUERIES_A_TURN, to - q), queries + q * inputs, gap_logs ? gap_logs + q * inputs : NULL,
                   query_groups ? query_groups + q : NULL, terms + (q - from) * inputs, out + q);
        if (to < query_count && pc_cancelled(job, (double)to / query_count)) status = PC_CANCELLED;
    }
    pc_free(m.axes);
    pc_free(m.tiles);
    pc_free(m.offsets);
    pc_free(m.groups);
    pc_free(terms);
    return status;
}
