/* Orthogonal least squares among the products c = left[:, i] * right[:, j], which are never built.
 *
 * Each pick maximises <c, residual>^2 / (|c'|^2 + ridge), where c' is the part of c orthogonal to the basis so far.
 * All candidates' inner products with a vector q are one matrix product, (left * q)^T right, so a new basis vector
 * updates every |c'|^2 and <c, residual> at the cost of that product. */
#include <math.h>

#include "kernel.h"

/* Rows are packed in blocks that stay in cache. Blocks form at most PARTS runs, each summed by one thread. */
enum { BLOCK = 240, PARTS = 8, TILE_LEFT = 3, TILE_RIGHT = 4 };

/* A candidate with less than this share of its squared norm outside the basis depends on it. */
#define DEPENDENT 1e-9
/* Gains this close are a tie, which the first candidate wins whatever the rounding. */
#define TIE 1e-9

typedef struct {
    double *values; /* [block][column][row], padded with zeros */
    ptrdiff_t width;
} packed;

typedef struct {
    const pc_job *job;
    ptrdiff_t rows, blocks, parts, candidates, basis_size;
    int symmetric;
    packed left, right, basis;
    double *vector, *residual;
    double *sums;   /* each part's sums; the first holds the totals */
    double *shares; /* of `vector` along each basis vector */
    double *floors, *norms, *correlations;
    double unreported;
} search;

static double *column(packed matrix, ptrdiff_t block, ptrdiff_t j)
{
    return matrix.values + (block * matrix.width + j) * BLOCK;
}

static ptrdiff_t first_block(const search *s, ptrdiff_t part) { return s->blocks * part / s->parts; }

/* The rows of a block, rounded up to whole pairs of vectors. */
static ptrdiff_t height(const search *s, ptrdiff_t block)
{
    return pc_pieces(pc_min(BLOCK, s->rows - block * BLOCK), 2 * VD) * 2 * VD;
}

static void pack(const search *s, packed to, const double *from, ptrdiff_t width, const double *factors, int squared)
{
    PC_PARALLEL_FOR(s->job, 16.0 * s->rows * width)
    for (ptrdiff_t block = 0; block < s->blocks; block++) {
        ptrdiff_t first = block * BLOCK, count = pc_min(BLOCK, s->rows - first);
        for (ptrdiff_t j = 0; j < width; j++) {
            double *restrict values = column(to, block, j);
            for (ptrdiff_t r = 0; r < count; r++) {
                double value = from[j * s->rows + first + r] * (factors ? factors[first + r] : 1);
                values[r] = squared ? value * value : value;
            }
        }
    }
}

static double dot(const double *a, const double *b, ptrdiff_t count)
{
    vd even = vd_splat(0), odd = even;
    for (ptrdiff_t r = 0; r < count; r += 2 * VD) {
        even += vd_load(a + r) * vd_load(b + r);
        odd += vd_load(a + r + VD) * vd_load(b + r + VD);
    }
    return vd_sum(even + odd);
}

static void add_up_parts(search *s, ptrdiff_t size, double *totals)
{
    for (ptrdiff_t part = 1; part < s->parts; part++)
        for (ptrdiff_t c = 0; c < size; c++) s->sums[c] += s->sums[part * size + c];
    memmove(totals, s->sums, (size_t)size * sizeof *totals);
}

/* Add the inner products of TILE_LEFT columns with TILE_RIGHT columns to `sums`, all held in registers.
 * Meanwhile the column `ahead` is fetched into cache. */
PC_INLINE void add_tile(const double *left, const double *right, ptrdiff_t count, double *sums, ptrdiff_t stride,
                        const double *ahead)
{
    vd tile[TILE_LEFT][TILE_RIGHT];
    PC_UNROLL for (int i = 0; i < TILE_LEFT; i++)
        PC_UNROLL for (int j = 0; j < TILE_RIGHT; j++) tile[i][j] = vd_splat(0);
    for (ptrdiff_t r = 0; r < count; r += VD) {
        PC_PREFETCH(ahead + r);
        PC_UNROLL for (int j = 0; j < TILE_RIGHT; j++)
            PC_UNROLL for (int i = 0; i < TILE_LEFT; i++)
                tile[i][j] += vd_load(left + i * BLOCK + r) * vd_load(right + j * BLOCK + r);
    }
    PC_UNROLL for (int i = 0; i < TILE_LEFT; i++)
        PC_UNROLL for (int j = 0; j < TILE_RIGHT; j++) sums[i * stride + j] += vd_sum(tile[i][j]);
}

/* Leave every candidate's inner product with `vector` in s->sums. */
static void correlate(search *s, const double *vector)
{
    double operations = 2.0 * s->rows * s->candidates;
    PC_PARALLEL_FOR(s->job, operations)
    for (ptrdiff_t part = 0; part < s->parts; part++) {
        _Alignas(64) double strip[TILE_LEFT * BLOCK];
        double *sums = memset(s->sums + part * s->candidates, 0, (size_t)s->candidates * sizeof *sums);
        for (ptrdiff_t block = first_block(s, part); block < first_block(s, part + 1); block++) {
            ptrdiff_t count = height(s, block), next = pc_min(block + 1, s->blocks - 1), fetched = 0;
            for (ptrdiff_t i = 0; i < s->left.width; i += TILE_LEFT) {
                const double *left = column(s->left, block, i), *factors = vector + block * BLOCK;
                for (ptrdiff_t r = 0; r < count; r += VD)
                    PC_UNROLL for (int k = 0; k < TILE_LEFT; k++)
                        vd_store(strip + k * BLOCK + r, vd_load(left + k * BLOCK + r) * vd_load(factors + r));
                for (ptrdiff_t j = s->symmetric ? i - i % TILE_RIGHT : 0; j < s->right.width; j += TILE_RIGHT) {
                    ptrdiff_t k = pc_min(fetched++ / 2, pc_min(s->left.width, s->right.width) - 1);
                    add_tile(strip, column(s->right, block, j), count, sums + i * s->right.width + j, s->right.width,
                             column(fetched % 2 ? s->right : s->left, next, k));
                }
            }
        }
    }
    add_up_parts(s, s->candidates, s->sums);
    s->unreported += operations;
}

/* Take the basis out of s->vector, and return the squared norm that is left. */
static double orthogonalise(search *s)
{
    ptrdiff_t size = s->basis_size;
    double operations = 8.0 * s->rows * size;
    PC_PARALLEL_FOR(s->job, operations)
    for (ptrdiff_t part = 0; part < s->parts; part++) {
        double *sums = memset(s->sums + part * size, 0, (size_t)size * sizeof *sums);
        for (ptrdiff_t block = first_block(s, part); block < first_block(s, part + 1); block++)
            for (ptrdiff_t k = 0; k < size; k++)
                sums[k] += dot(column(s->basis, block, k), s->vector + block * BLOCK, height(s, block));
    }
    add_up_parts(s, size, s->shares);
    PC_PARALLEL_FOR(s->job, operations)
    for (ptrdiff_t block = 0; block < s->blocks; block++) {
        double *restrict vector = s->vector + block * BLOCK;
        ptrdiff_t count = height(s, block);
        for (ptrdiff_t k = 0; k < size; k++) {
            const double *along = column(s->basis, block, k), share = s->shares[k];
            for (ptrdiff_t r = 0; r < count; r++) vector[r] -= share * along[r];
        }
    }
    s->unreported += 2 * operations;
    return dot(s->vector, s->vector, s->blocks * BLOCK);
}

/* Build a candidate's part outside the basis in s->vector, and return its squared norm. */
static double isolate(search *s, ptrdiff_t candidate)
{
    for (ptrdiff_t block = 0; block < s->blocks; block++) {
        const double *left = column(s->left, block, candidate / s->right.width);
        const double *right = column(s->right, block, candidate % s->right.width);
        for (ptrdiff_t r = 0; r < BLOCK; r++) s->vector[block * BLOCK + r] = left[r] * right[r];
    }
    double whole = dot(s->vector, s->vector, s->blocks * BLOCK), outside = orthogonalise(s);
    /* Rounding survives a first pass only where most of the vector cancelled, and never a second. */
    return outside < 0.1 * whole ? orthogonalise(s) : outside;
}

/* Append the unit vector s->vector to the basis. */
static void extend_basis(search *s)
{
    for (ptrdiff_t block = 0; block < s->blocks; block++)
        memcpy(column(s->basis, block, s->basis_size), s->vector + block * BLOCK, BLOCK * sizeof(double));
    s->basis_size++;
    double explained = dot(s->vector, s->residual, s->blocks * BLOCK);
    for (ptrdiff_t r = 0; r < s->rows; r++) s->residual[r] -= explained * s->vector[r];
    correlate(s, s->vector);
    for (ptrdiff_t c = 0; c < s->candidates; c++) {
        s->norms[c] -= s->sums[c] * s->sums[c];
        s->correlations[c] -= explained * s->sums[c];
    }
}

/* The candidate of the greatest gain above `least`, or -1. */
static ptrdiff_t best_candidate(const search *s, double least, double ridge)
{
    ptrdiff_t best = -1;
    for (ptrdiff_t i = 0; i < s->left.width; i++)
        for (ptrdiff_t c = i * s->right.width + (s->symmetric ? i : 0); c < (i + 1) * s->right.width; c++) {
            double square = s->correlations[c] * s->correlations[c];
            if (s->norms[c] > s->floors[c] && square > least * (s->norms[c] + ridge)) {
                best = c;
                least = square / (s->norms[c] + ridge) * (1 + TIE);
            }
        }
    return best;
}

static int cancelled(search *s)
{
    if (s->unreported < PC_REPORT_EVERY) return 0;
    s->unreported = 0;
    return pc_cancelled(s->job, (double)s->basis_size / s->basis.width);
}

static pc_status pick(search *s, double min_gain, double ridge, int64_t *count, int64_t *pairs, double *gains)
{
    int64_t wanted = *count;
    for (*count = 0; *count < wanted;) {
        if (cancelled(s)) return PC_CANCELLED;
        ptrdiff_t best = best_candidate(s, min_gain, ridge);
        if (best < 0) break;
        double norm = isolate(s, best), floor = s->floors[best];
        s->floors[best] = INFINITY;
        if (norm <= floor) continue;
        double correlation = dot(s->vector, s->residual, s->blocks * BLOCK), unit = 1 / sqrt(norm);
        pairs[2 * *count] = best / s->right.width;
        pairs[2 * *count + 1] = best % s->right.width;
        gains[*count] = correlation * correlation / (norm + ridge);
        for (ptrdiff_t r = 0; r < s->rows; r++) s->vector[r] *= unit;
        if (++*count < wanted) extend_basis(s);
    }
    return PC_OK;
}

pc_status PC_KERNEL(select_products)(const pc_job *job, ptrdiff_t rows, const double *left, ptrdiff_t left_width,
                                     const double *right, ptrdiff_t right_width, const double *root_weights,
                                     const double *basis, ptrdiff_t basis_width, const double *residual,
                                     double min_gain, double ridge, int64_t *count, int64_t *pairs, double *gains)
{
    search s = {.job = job, .rows = rows, .blocks = pc_pieces(rows, BLOCK)};
    s.parts = pc_min(PARTS, s.blocks);
    s.symmetric = left == right && left_width == right_width;
    s.left.width = pc_pieces(left_width, TILE_LEFT) * TILE_LEFT;
    s.right.width = pc_pieces(right_width, TILE_RIGHT) * TILE_RIGHT;
    s.basis.width = basis_width + *count;
    s.candidates = s.left.width * s.right.width;

    ptrdiff_t padded = s.blocks * BLOCK, tall = padded * (s.left.width + s.right.width + s.basis.width + 2);
    s.vector = pc_allocate(tall + (s.parts + 3) * (s.candidates + s.basis.width), sizeof(double));
    if (!s.vector) return PC_NO_MEMORY;
    s.residual = memcpy(s.vector + padded, residual, (size_t)rows * sizeof *residual);
    s.left.values = s.residual + padded;
    s.right.values = s.left.values + padded * s.left.width;
    s.basis.values = s.right.values + padded * s.right.width;
    s.floors = s.vector + tall;
    s.norms = s.floors + s.candidates;
    s.correlations = s.norms + s.candidates;
    s.shares = s.correlations + s.candidates;
    s.sums = s.shares + s.basis.width;

    /* The squared norms are the inner products of the squared columns with ones. */
    pack(&s, s.left, left, left_width, root_weights, 1);
    pack(&s, s.right, right, right_width, NULL, 1);
    for (ptrdiff_t r = 0; r < rows; r++) s.vector[r] = 1;
    correlate(&s, s.vector);
    for (ptrdiff_t c = 0; c < s.candidates; c++) s.floors[c] = DEPENDENT * (s.norms[c] = s.sums[c]);

    pack(&s, s.left, left, left_width, root_weights, 0);
    pack(&s, s.right, right, right_width, NULL, 0);
    correlate(&s, s.residual);
    memcpy(s.correlations, s.sums, (size_t)s.candidates * sizeof(double));

    pc_status status = PC_OK;
    for (ptrdiff_t k = 0; k < basis_width && status == PC_OK; k++) {
        memcpy(s.vector, basis + k * rows, (size_t)rows * sizeof *basis);
        extend_basis(&s);
        if (cancelled(&s)) status = PC_CANCELLED;
    }
    if (status == PC_OK) status = pick(&s, min_gain, ridge, count, pairs, gains);
    pc_free(s.vector);
    return status;
}
