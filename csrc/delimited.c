/* Delimited text into columns of numbers and of coded texts, each distinct text once.
 *
 * A quotation mark opens a cell only at its start, after any spaces, and is doubled inside it. A row ends at LF, CR or
 * CR LF. Rows are taken in batches: threads cut them into cells by rows, and then code the cells by columns. */
#include <math.h>
#include <string.h>

#include "kernel.h"

enum { BATCH_CELLS = 1 << 18, ROWS_A_TURN = 64, OPERATIONS_A_CELL = 50 };

typedef const uint8_t *place;

typedef struct {
    uint32_t start, length;
} span;

typedef struct {
    uint64_t key;
    span text;
} entry;

/* A column's distinct texts in their order of appearance, and a hash table of their codes, which start at 1. */
typedef struct {
    entry *entries;
    int32_t *slots;
    int32_t count, capacity;
    int failed;
} glossary;

static inline place find(place at, place end, uint8_t byte)
{
    place found = memchr(at, byte, (size_t)(end - at));
    return found ? found : end;
}

/* The end of the cell at `at`, or NULL if its quotation mark is not closed. `content` is without leading spaces, and
 * without its quotation marks unless there is more to undo than that. */
static inline place cut_cell(place text, place at, place end, uint8_t separator, span *content)
{
    while (at < end && *at == ' ') at++;
    place start = at, closed = NULL;
    for (; at < end && *at == '"'; at++) {
        if ((at = find(at + 1, end, '"')) == end) return NULL;
        if (!closed) closed = at + 1;
    }
    while (at < end && *at != separator && *at != '\n' && *at != '\r') at++;
    int quoted = closed == at;
    *content = (span){(uint32_t)(start - text + quoted), (uint32_t)(at - start - 2 * quoted)};
    return at;
}

pc_status PC_KERNEL(find_rows)(const pc_job *job, ptrdiff_t length, const uint8_t *text, uint8_t separator,
                               int64_t *count, int64_t *starts, int32_t *widths)
{
    place at = text, end = text + length;
    place feed = find(at, end, '\n'), back = find(at, end, '\r'), quote = find(at, end, '"');
    int64_t row = 0;
    for (; at < end && row < *count; row++) {
        if (row % 8192 == 0 && pc_cancelled(job, (double)(at - text) / length)) return PC_CANCELLED;
        if (feed < at) feed = find(at, end, '\n');
        if (back < at) back = find(at, end, '\r');
        if (quote < at) quote = find(at, end, '"');
        place line_end = feed < back ? feed : back;
        int32_t width = 1;
        starts[row] = at - text;
        if (quote < line_end || separator == ' ') {
            span content;
            for (; (at = cut_cell(text, at, end, separator, &content)) && at < end && *at == separator; at++) width++;
        } else {
            for (; at < line_end; at++) width += *at == separator;
        }
        widths[row] = at ? width : 0;
        at = !at || at == end ? end : at + 1 + (at[0] == '\r' && at + 1 < end && at[1] == '\n');
    }
    starts[row] = at - text;
    *count = row;
    return PC_OK;
}

static inline int is_digit(place at, place end) { return at < end && (unsigned)(*at - '0') < 10; }

/* Read a plain number and return its end. Where there is none, as in 007 or an 18-digit ID, `value` is NaN. */
static inline place read_number(place at, place end, uint8_t decimal, double *value)
{
    static const double TENS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                  1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    int negative = at < end && *at == '-';
    place first = at += negative;
    uint64_t digits = 0;
    ptrdiff_t power = 0;
    *value = NAN;
    for (; is_digit(at, end); at++) digits = 10 * digits + (*at - '0');
    if (at == first || at - first > 15 || (*first == '0' && at - first > 1)) return at;
    if (at < end && *at == decimal && is_digit(at + 1, end))
        for (at++; is_digit(at, end); at++)
            if (digits < UINT64_MAX / 100) digits = 10 * digits + (*at - '0'), power--;
    if (end - at >= 4 && (*at | 32) == 'e' && (at[1] == '-' || at[1] == '+') && is_digit(at + 2, end) &&
        is_digit(at + 3, end)) {
        power += (at[1] == '-' ? -1 : 1) * (10 * (at[2] - '0') + at[3] - '0');
        at += 4;
    }
    if (power > 11) return at;
    double size = power > 0 ? digits * TENS[power] : digits / (power < -22 ? pow(10, -power) : TENS[-power]);
    *value = negative ? 0 - size : size;
    return at;
}

/* Cut the next cell of a row. If `value` is given and the cell is a plain number, it goes there and `content` is empty. */
static inline place read_cell(place text, place at, place end, uint8_t separator, uint8_t decimal, double *value,
                              span *content)
{
    *content = (span){0, 0};
    place after = value ? read_number(at, end, decimal, value) : end;
    if (after < end && *after == separator && !isnan(*value)) return after + 1;
    after = cut_cell(text, at, end, separator, content);
    if (value) {
        place last = text + content->start + content->length;
        if (read_number(text + content->start, last, decimal, value) != last) *value = NAN;
        if (!isnan(*value)) content->length = 0;
    }
    return after && after < end && *after == separator ? after + 1 : end;
}

static inline uint64_t mix(uint64_t key) { return (key ^ key >> 32) * 0x9E3779B97F4A7C15u; }

/* A text of up to eight bytes is its own key. */
static inline uint64_t key_of(place at, uint32_t length, place end)
{
    static const uint8_t MASKS[16] = {255, 255, 255, 255, 255, 255, 255, 255};
    uint64_t key = 0, word = 0, mask;
    for (; length > 8; length -= 8, at += 8) {
        memcpy(&word, at, 8);
        key = mix(key ^ word);
    }
    if (end - at >= 8) memcpy(&word, at, 8);
    else memcpy(&word, at, length);
    memcpy(&mask, MASKS + 8 - length, 8);
    return key ^ (word & mask);
}

/* The slot that holds a text's code, or else the empty one that is to hold it. */
static inline int32_t *slot_of(const glossary *known, place text, entry sought)
{
    for (uint64_t index = mix(sought.key) >> 32;; index++) {
        int32_t *slot = known->slots + (index & (4 * (uint64_t)known->capacity - 1));
        if (!*slot) return slot;
        entry held = known->entries[*slot - 1];
        if (held.key == sought.key && held.text.length == sought.text.length &&
            (held.text.length <= 8 || !memcmp(text + held.text.start, text + sought.text.start, held.text.length)))
            return slot;
    }
}

static int grow(glossary *known, place text)
{
    known->capacity = known->capacity ? 2 * known->capacity : 64;
    entry *entries = realloc(known->entries, (size_t)known->capacity * sizeof *entries);
    if (entries) known->entries = entries;
    free(known->slots);
    known->slots = calloc(4 * (size_t)known->capacity, sizeof *known->slots);
    known->failed = !entries || !known->slots;
    for (int32_t i = 0; i < known->count && !known->failed; i++) *slot_of(known, text, entries[i]) = i + 1;
    return !known->failed;
}

static void code_cells(glossary *known, place text, place end, ptrdiff_t count, const span *cells,
                       const double *numbers, int32_t *codes)
{
    for (ptrdiff_t r = 0; r < count; r++) {
        if (!cells[r].length) {
            codes[r] = numbers && !isnan(numbers[r]) ? -1 : 0;
            continue;
        }
        if (known->count == known->capacity && !grow(known, text)) return;
        entry sought = {key_of(text + cells[r].start, cells[r].length, end), cells[r]};
        int32_t *slot = slot_of(known, text, sought);
        if (!*slot) {
            known->entries[known->count] = sought;
            *slot = ++known->count;
        }
        codes[r] = *slot;
    }
}

pc_status PC_KERNEL(read_cells)(const pc_job *job, const uint8_t *text, uint8_t separator, uint8_t decimal,
                                ptrdiff_t rows, const int64_t *starts, ptrdiff_t columns, const int64_t *number_columns,
                                double *numbers, int32_t *codes, uint8_t *texts, int64_t *text_ends)
{
    ptrdiff_t batch = pc_min(rows, BATCH_CELLS / columns + 1) | 1; /* odd, or the columns would share cache sets */
    span *cells = pc_allocate(batch * columns, sizeof *cells);
    glossary *known = pc_allocate(columns, sizeof *known);
    pc_status status = cells && known ? PC_OK : PC_NO_MEMORY;
    for (ptrdiff_t first = 0; first < rows && !status; first += batch) {
        ptrdiff_t count = pc_min(batch, rows - first);
        PC_PARALLEL_FOR(job, OPERATIONS_A_CELL * count * columns)
        for (ptrdiff_t turn = 0; turn < count; turn += ROWS_A_TURN)
            for (ptrdiff_t r = turn; r < pc_min(turn + ROWS_A_TURN, count); r++) {
                place at = text + starts[first + r], end = text + starts[first + r + 1];
                for (ptrdiff_t j = 0; j < columns; j++) {
                    double *value = number_columns[j] < 0 ? NULL : numbers + number_columns[j] * rows + first + r;
                    at = read_cell(text, at, end, separator, decimal, value, cells + j * batch + r);
                }
            }
        PC_PARALLEL_FOR(job, OPERATIONS_A_CELL * count * columns)
        for (ptrdiff_t j = 0; j < columns; j++)
            code_cells(known + j, text, text + starts[rows], count, cells + j * batch,
                       number_columns[j] < 0 ? NULL : numbers + number_columns[j] * rows + first,
                       codes + j * rows + first);
        for (ptrdiff_t j = 0; j < columns; j++)
            if (known[j].failed) status = PC_NO_MEMORY;
        if (!status && pc_cancelled(job, (double)(first + count) / rows)) status = PC_CANCELLED;
    }
    int64_t used = 0;
    for (ptrdiff_t j = 0; known && j < columns; j++) {
        for (int32_t i = 0; i < known[j].count && !status; i++) {
            span each = known[j].entries[i].text;
            texts[used++] = 0;
            memcpy(texts + used, text + each.start, each.length);
            used += each.length;
        }
        text_ends[j] = used;
        free(known[j].entries);
        free(known[j].slots);
    }
    pc_free(cells);
    pc_free(known);
    return status;
}
