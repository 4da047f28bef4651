/* The one parallel scan, which serves running sums and products, recurrences and scatters. */
#ifndef BACKENDS_DEVICE_SCANS_H
#define BACKENDS_DEVICE_SCANS_H

#include "backends/device/shared.h"

#include "backends/device/kernels/scans/scanning.h"
#include "backends/device/kernels/scans/sums.h"
#include "backends/device/kernels/scans/tiles.h"

/* Defines `name` as the source of a scan, from the texts that define its runs. */
#define EMBED_SCAN(name, texts)                                                                    \
    EMBED_TEXTS(name, SCAN_TEXT("scanning.h") texts SCAN_TEXT("tiles.h"))
#define SCAN_TEXT(file) FILE_TEXT("backends/device/kernels/scans/" file)

/* x and y are dense. `more` may be NULL. `p` has the lines, and what else the runs need to know. */
ivyc_status run_scan(struct device *device, const char *source, const ivyc_view *x,
                     const ivyc_view *more, const ivyc_view *y, struct scanning p);

#endif
