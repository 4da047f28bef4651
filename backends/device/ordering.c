/* Sorting, and the places of extremes. */
#include "backends/device/shared.h"

#include "backends/device/kernels/ordering.h"

EMBED(ordering_kernels, "backends/device/kernels/ordering.h");

static ivyc_dtype compared_dtype(const ivyc_view *x) {
    return x->dtype == IVYC_BOOL ? IVYC_UINT8 : x->dtype;
}

DEVICE_SLOT(device_sort) {
    struct own_view x, spare_values, spare_places;
    TRY(dense_view(device, &x, in[0]));
    struct sorting p = {.lines = lines_of(in[0], settings->axis),
                        .descending = settings->op == IVYC_OP_MAXIMUM,
                        .from_values = x.view.offset};
    int merges = 0;
    while ((int64_t)COUNTED_RUN << merges < p.lines.length) merges++;
    if (merges > 0) {
        TRY(scratch_view(device, &spare_values, out[0]->dtype, 1, &out[0]->count));
        TRY(scratch_view(device, &spare_places, IVYC_INT64, 1, &out[0]->count));
    }

    /* The passes alternate between two pairs of buffers, so that the last writes the outputs. */
    const ivyc_view *values[] = {out[0], &spare_values.view},
                    *places[] = {out[1], &spare_places.view};
    int side = merges % 2;
    p.to_values = values[side]->offset;
    p.to_places = places[side]->offset;
    TRY(LAUNCH(device, ordering_kernels, sort_runs, compared_dtype(in[0]), x.view.count,
               BUFFERS(x.view.buffer, values[side]->buffer, places[side]->buffer), p));
    for (p.run = COUNTED_RUN; p.run < p.lines.length; p.run *= 2, side = !side) {
        p.from_values = p.to_values;
        p.from_places = p.to_places;
        p.to_values = values[!side]->offset;
        p.to_places = places[!side]->offset;
        TRY(LAUNCH(device, ordering_kernels, merge_runs, compared_dtype(in[0]), x.view.count,
                   BUFFERS(values[side]->buffer, places[side]->buffer, values[!side]->buffer,
                           places[!side]->buffer),
                   p));
    }
    return IVYC_OK;
}

/* Only the first round reads x. Each leaves at most about a quarter of its candidates. */
DEVICE_SLOT(device_top_k) {
    int64_t tile = (int64_t)device->group_size * CANDIDATES_EACH;
    struct contest p = {.lines = lines_of(in[0], settings->axis),
                        .k = out[0]->shape[settings->axis],
                        .first_round = true};
    if (p.lines.length > tile && p.k > tile / 4) return IVYC_ERROR_UNSUPPORTED;
    struct own_view x, spares[2][2];
    TRY(dense_view(device, &x, in[0]));
    const ivyc_view *from[] = {&x.view, &x.view};
    int64_t lines = p.lines.outer * p.lines.inner;
    for (int round = 0; p.pieces != 1; round++) {
        for (p.span = 1; p.span < lesser(p.lines.length, tile);) p.span *= 2;
        p.pieces = divide_up(p.lines.length, p.span);
        p.survivors = (p.pieces - 1) * p.k + lesser(p.k, p.lines.length - (p.pieces - 1) * p.span);
        const ivyc_view *to[] = {out[0], out[1]};
        for (int i = 0; i < 2 && p.pieces > 1; i++) {
            if (round < 2)
                TRY(scratch_view(device, &spares[round][i], out[i]->dtype, 1,
                                 (int64_t[]){lines * p.survivors}));
            to[i] = &spares[round % 2][i].view;
        }
        p.from = from[0]->offset;
        p.to_values = to[0]->offset;
        p.to_places = to[1]->offset;
        TRY(LAUNCH(device, ordering_kernels, keep_largest, compared_dtype(in[0]),
                   divide_up(lines, tile / p.span) * p.pieces * device->group_size,
                   BUFFERS(from[0]->buffer, from[1]->buffer, to[0]->buffer, to[1]->buffer), p));
        from[0] = to[0], from[1] = to[1];
        p.lines.length = p.survivors;
        p.first_round = false;
    }
    return IVYC_OK;
}

DEVICE_SLOT(device_arg_reduce) {
    struct own_view x;
    TRY(dense_view(device, &x, in[0]));
    struct search p = {.lines = lines_of(in[0], settings->axis),
                       .first_round = true,
                       .largest = settings->op == IVYC_OP_MAXIMUM,
                       .from = x.view.offset};
    struct buffer *candidates = x.view.buffer;
    for (p.candidates = p.lines.length; p.winners != 1; p.candidates = p.winners) {
        p.winners = divide_up(p.candidates, SEARCHED_CANDIDATES);
        int64_t threads = out[0]->count * p.winners;
        struct buffer *winners = out[0]->buffer;
        if (p.winners == 1)
            p.to = out[0]->offset;
        else
            TRY(scratch(device, (size_t)threads * sizeof(i64), &winners));
        TRY(LAUNCH(device, ordering_kernels, search_round, compared_dtype(in[0]), threads,
                   BUFFERS(x.view.buffer, candidates, winners), p));
        candidates = winners;
        p.first_round = false;
    }
    return IVYC_OK;
}
