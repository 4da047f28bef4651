/* Running sums and products, and recurrences. */
#include "backends/device/scans.h"

#include "backends/device/kernels/scans/cumprod.h"
#include "backends/device/kernels/scans/cumsum.h"
#include "backends/device/kernels/scans/recurrence.h"
#include "backends/device/kernels/scans/unbounded.h"

EMBED_SCAN(cumsum_kernels, SCAN_TEXT("sums.h") SCAN_TEXT("cumsum.h"));
EMBED_SCAN(cumprod_kernels, SCAN_TEXT("unbounded.h") SCAN_TEXT("cumprod.h"));
EMBED_SCAN(recurrence_kernels, SCAN_TEXT("unbounded.h") SCAN_TEXT("recurrence.h"));

/* Each level is at most a sixteenth as long as the last. */
enum { ITEMS_EACH = 8, MOST_LEVELS = 16 };

/* Where lines are short or many, each has one thread, which takes all of it. */
static void plan_level(const struct device *device, struct scanning *p) {
    int64_t count = p->lines.outer * p->lines.inner, length = p->lines.length,
            lanes = count_lanes(device, count, divide_up(length, ITEMS_EACH), p->lines.inner == 1);
    p->items = lanes > 1 ? ITEMS_EACH : length;
    p->fold = (struct fold_plan){.kept = count,
                                 .reduced = length,
                                 .lanes = lanes,
                                 .lanes_adjoin = p->lines.inner == 1,
                                 .splits = divide_up(length, lanes * p->items)};
}

/* On the way up, each level gives the next the runs of its tiles. On the way down, each tile starts
 * from what the level above has made of those before it. */
ivyc_status run_scan(struct device *device, const char *source, const ivyc_view *x,
                     const ivyc_view *more, const ivyc_view *y, struct scanning p) {
    struct scanning levels[MOST_LEVELS];
    p.from = x->offset;
    p.more_from = more ? more->offset : 0;
    p.to = y->offset;
    for (plan_level(device, &p); p.fold.splits > 1; plan_level(device, &p)) {
        levels[p.level] = p;
        p.level++;
        p.lines.length = p.fold.splits;
        p.own_runs = p.tile_runs;
        p.tile_runs += p.fold.kept * p.fold.splits;
    }
    int64_t top = p.level;
    levels[top] = p;

    struct buffer *runs;
    TRY(scratch(device, (size_t)p.tile_runs * MOST_RUN_BYTES, &runs));
    for (int64_t step = 0; step <= 2 * top; step++) {
        p = levels[step < top ? step : 2 * top - step];
        p.totals_only = step < top;
        TRY(launch(device, (struct named_kernel){source, "scan_tiles", x->dtype},
                   threads_of_fold(device, &p.fold),
                   BUFFERS(x->buffer, (more ? more : x)->buffer, y->buffer, runs), &p, sizeof p));
    }
    return IVYC_OK;
}

DEVICE_SLOT(device_scan) {
    struct own_view x;
    TRY(dense_view(device, &x, in[0]));
    return run_scan(device, settings->op == IVYC_OP_MUL ? cumprod_kernels : cumsum_kernels, &x.view,
                    NULL, out[0], (struct scanning){.lines = lines_of(out[0], settings->axis)});
}

DEVICE_SLOT(device_recurrence) {
    struct own_view factors, x;
    TRY(dense_view(device, &factors, in[0]));
    TRY(dense_view(device, &x, in[1]));
    return run_scan(device, recurrence_kernels, &x.view, &factors.view, out[0],
                    (struct scanning){.lines = lines_of(out[0], settings->axis)});
}
