/* Sums of Gaussian kernels, with distance, exponential and sum in one pass and no matrix of distances.
 *
 * A pair's cost is -log2 of its kernel. Each lane keeps the least cost that it has met and sums 2^(least - cost),
 * so a sum is right even where every kernel underflows. */
#include <math.h>

#include "tile.h"

enum { QUERIES_A_TURN = 32 };

#define LN2 0.6931471805599453
/* The cost of padding and of a query's own group. FAR bounds coordinates, so that real costs stay well below it. */
#define ABSENT 1e37f
#define FAR 1e15

typedef struct {
    double scale, origin;
    double low, high; /* of the stored coordinates */
    int nominal, has_gaps;
} axis;

typedef struct {
    ptrdiff_t inputs, padded;
    axis *axes;
    float *tiles, *offsets; /* an offset is the cost of a row's count */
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
    double common; /* the cost that all stored rows share, kept out of floats where it would drown the rest */
} query;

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
            double apart = a->nominal ? a->scale * a->scale : 2 * beyond;
            q->terms[count++] = (term){(int32_t)(j * TILE), (float)inside, (float)apart, (float)gap};
            q->common += beyond * beyond;
        }
    q->least = vf_splat(ABSENT);
    q->sum = vf_splat(0);
}

PC_INLINE void add_tile(query *q, const memory *m, ptrdiff_t first, const int32_t *group)
{
    const float *tile = m->tiles + first * m->inputs;
    const term *t = q->terms;
    vf costs[TILE_VECTORS];
    EACH_VECTOR(v) costs[v] = vf_load(m->offsets + first + v * VF);
    for (; t < q->terms + q->plain_end; t++) add_squared_differences(costs, tile + t->start, t->value);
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
    least = vf_min(least, q->least);
    vf sum = vf_splat(0);
    EACH_VECTOR(v) sum += vf_exp2_minus(costs[v] - least);
    q->sum = q->sum * vf_exp2_minus(q->least - least) + sum;
    q->least = least;
}

static double log_sum(const query *q)
{
    float least[VF], sums[VF], lowest = ABSENT;
    vf_store(least, q->least);
    for (int lane = 0; lane < VF; lane++) lowest = least[lane] < lowest ? least[lane] : lowest;
    if (lowest > ABSENT / 2) return -INFINITY;
    vf_store(sums, q->sum * vf_exp2_minus(q->least - lowest));
    double sum = 0;
    for (int lane = 0; lane < VF; lane++) sum += sums[lane];
    return log(sum) - LN2 * (lowest + q->common);
}

/* A few queries meet each tile while it is in the nearest cache. */
static void answer(const memory *m, ptrdiff_t count, const double *values, const double *gap_logs,
                   const int32_t *groups, term *terms, double *out)
{
    query queries[QUERIES_A_TURN];
    for (ptrdiff_t q = 0; q < count; q++) {
        queries[q].terms = terms + q * m->inputs;
        prepare(queries + q, m, values + q * m->inputs, gap_logs ? gap_logs + q * m->inputs : NULL);
    }
    for (ptrdiff_t first = 0; first < m->padded; first += TILE)
        for (ptrdiff_t q = 0; q < count; q++) add_tile(queries + q, m, first, groups ? groups + q : NULL);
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
    m.offsets = pc_allocate(m.padded, sizeof *m.offsets);
    m.groups = pc_allocate(m.padded, sizeof *m.groups);
    term *terms = pc_allocate(stride * inputs, sizeof *terms);
    pc_status status = m.axes && m.tiles && m.offsets && m.groups && terms ? PC_OK : PC_NO_MEMORY;

    if (status == PC_OK) {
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
