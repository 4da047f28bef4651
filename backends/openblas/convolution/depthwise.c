/* Convolutions with one channel in each group. They multiply directly, since packing the filters
 * would cost more than it saves. */
#include "backends/openblas/convolution/methods.h"

#include <string.h>

enum { MOST_PARTS = 16, PRODUCTS_IN_A_NANOSECOND = 4 };

struct depthwise {
    struct convolution *conv;
    struct regions regions;
    int64_t channels, shares, parts;
    double *filters; /* widened; or as the result, one sum for each part of the shares */
};

static void convolve_cells(void *user, const struct cells *cells) {
    const struct depthwise *job = user;
    const struct convolution *conv = job->conv;
    conv->loops->depthwise(cells, job->channels, conv->data[conv->result == Y ? X : Y],
                           job->filters, conv->data[conv->result]);
}

static ivyc_status convolve_shares(void *user, int64_t first, int64_t end) {
    const struct depthwise *job = user;
    return visit_each_share(&job->regions, (struct shares){first, end, job->shares}, convolve_cells,
                            user);
}

static ivyc_status find_cells(struct depthwise *job) {
    struct convolution *conv = job->conv;
    const ivyc_view *filters = conv->views[FILTERS];
    for (int64_t tap = 0; tap < conv->taps; tap++) {
        int64_t first = (conv->result == X ? conv->taps - 1 - tap : tap) * job->channels;
        for (int64_t c = 0; c < job->channels; c++)
            job->filters[tap * job->channels + c] =
                filters->dtype == IVYC_FLOAT32 ? ((const float *)conv->data[FILTERS])[first + c]
                                               : ((const double *)conv->data[FILTERS])[first + c];
    }
    if (conv->result == Y) watch_for_padding(conv, conv->data[FILTERS], filters->count);
    return share(job->shares, nanoseconds_of(conv, PRODUCTS_IN_A_NANOSECOND) / (double)job->shares,
                 1, convolve_shares, job);
}

static void sum_cells(void *user, const struct cells *cells) {
    const struct depthwise *part = user;
    const struct convolution *conv = part->conv;
    conv->loops->depthwise_filters(cells, part->channels, conv->data[X], conv->data[Y],
                                   part->filters);
}

static ivyc_status sum_parts(void *user, int64_t first, int64_t end) {
    const struct depthwise *job = user;
    int64_t count = job->conv->views[FILTERS]->count;
    ivyc_status status = IVYC_OK;
    for (int64_t i = first; i < end && status == IVYC_OK; i++) {
        struct depthwise part = *job;
        part.filters += i * count;
        memset(part.filters, 0, (size_t)count * sizeof(double));
        struct shares shares = {job->shares * i / job->parts, job->shares * (i + 1) / job->parts,
                                job->shares};
        status = visit_each_share(&job->regions, shares, sum_cells, &part);
    }
    return status;
}

static ivyc_status find_filters(struct depthwise *job) {
    struct convolution *conv = job->conv;
    const ivyc_view *filters = conv->views[FILTERS];
    ivyc_status status =
        share(job->parts, nanoseconds_of(conv, PRODUCTS_IN_A_NANOSECOND) / (double)job->parts, 1,
              sum_parts, job);
    if (status != IVYC_OK) return status;
    for (int64_t part = 1; part < job->parts; part++)
        for (int64_t i = 0; i < filters->count; i++)
            job->filters[i] += job->filters[part * filters->count + i];
    if (filters->dtype == IVYC_FLOAT64)
        memcpy(conv->data[FILTERS], job->filters, (size_t)filters->count * sizeof(double));
    else
        loops.casts[IVYC_FLOAT64][IVYC_FLOAT32](filters->count, conv->data[FILTERS], job->filters,
                                                NULL, NULL);
    watch_for_padding(conv, conv->data[Y], conv->views[Y]->count);
    return IVYC_OK;
}

ivyc_status convolve_depthwise(struct convolution *conv) {
    struct depthwise job = {conv, .channels = conv->window->groups};
    if (!find_regions(&job.regions, sliding_of(conv))) return IVYC_ERROR_MEMORY;
    job.shares = cached_shares(&job.regions);
    job.parts = conv->result == FILTERS ? smaller(job.shares, MOST_PARTS) : 1;
    job.filters =
        host->allocate((size_t)(job.parts * conv->views[FILTERS]->count) * sizeof(double));
    ivyc_status status = !job.filters              ? IVYC_ERROR_MEMORY
                         : conv->result == FILTERS ? find_filters(&job)
                                                   : find_cells(&job);
    host->release(job.filters);
    release_regions(&job.regions);
    return status;
}
