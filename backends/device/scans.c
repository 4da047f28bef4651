/* Running sums and products, and recurrences. */
#include "backends/device/shared.h"

#include "backends/device/kernels/scans.h"

#include <math.h>

EMBED(scan_kernels, "backends/device/kernels/scans.h");

enum { ENOUGH_THREADS = 1 << 16, SHORTEST_CHUNKED_LINE = 256 };

static int64_t chunks_for(struct lines lines) {
    if (lines.length < SHORTEST_CHUNKED_LINE) return 1;
    int64_t wanted = divide_up(ENOUGH_THREADS, lines.outer * lines.inner),
            balanced = (int64_t)sqrt((double)lines.length);
    return wanted < balanced ? wanted : balanced;
}

DEVICE_SLOT(device_scan) {
    struct own_view x;
    TRY(dense_view(device, &x, in[0]));
    struct scanning p = {.lines = lines_of(in[0], settings->axis),
                         .multiplies = settings->op == IVYC_OP_MUL,
                         .from = x.view.offset,
                         .to = out[0]->offset};
    /* A chunk's own total may overflow where the running one does not, unless it has a wider type.
     */
    bool is_safe = !computes_in_float(x.view.dtype) ||
                   (!p.multiplies && wide_dtype(device, x.view.dtype) != x.view.dtype);
    p.chunks = is_safe ? chunks_for(p.lines) : 1;
    p.chunk_length = divide_up(p.lines.length, p.chunks);
    int64_t threads = p.lines.outer * p.chunks * p.lines.inner;
    struct buffer *totals;
    TRY(scratch(device, p.chunks > 1 ? (size_t)threads * 2 * sizeof(i64) : 0, &totals));
    for (p.totals_only = p.chunks > 1; p.totals_only >= 0; p.totals_only--)
        TRY(LAUNCH(device, scan_kernels, scan_chunks, x.view.dtype, threads,
                   BUFFERS(x.view.buffer, totals, out[0]->buffer), p));
    return IVYC_OK;
}

DEVICE_SLOT(device_recurrence) {
    struct own_view factors, x;
    TRY(dense_view(device, &factors, in[0]));
    TRY(dense_view(device, &x, in[1]));
    struct scanning p = {.lines = lines_of(out[0], settings->axis),
                         .from = x.view.offset,
                         .from_factors = factors.view.offset,
                         .to = out[0]->offset};
    return LAUNCH(device, scan_kernels, run_recurrence, x.view.dtype, p.lines.outer * p.lines.inner,
                  BUFFERS(factors.view.buffer, x.view.buffer, out[0]->buffer), p);
}
