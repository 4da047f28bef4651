#include "bench/runner/report.h"

#include <inttypes.h>
#include <stdio.h>

static void print_json_string(const char *text) {
    putchar('"');
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        printf(*c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
    putchar('"');
}

static void print_object(const struct report *report, const char *backend, int64_t size,
                         const struct measurement *measured, double speedup) {
    printf("%s\n  {\"workload\": \"%s\", \"backend\": ", report->rows ? "," : "[",
           report->workload);
    print_json_string(backend);
    printf(", \"mode\": \"%s\", \"size\": %" PRId64 ", \"calls\": %d,\n", report->mode, size,
           measured->calls);
    printf("   \"mean_s\": %.6g, \"stdev_s\": %.6g, \"min_s\": %.6g, \"max_s\": %.6g,\n",
           measured->mean, measured->stdev, measured->min, measured->max);
    printf("   \"lower_quartile_s\": %.6g, \"median_s\": %.6g, \"upper_quartile_s\": %.6g,\n",
           measured->lower_quartile, measured->median, measured->upper_quartile);
    if (measured->examples_per_second > 0)
        printf("   \"examples_per_s\": %.6g,\n", measured->examples_per_second);
    printf("   \"compile_s\": %.6g, \"speedup\": %.4g, \"peak_bytes\": %zu, \"io_bytes\": %zu}",
           measured->compile, speedup, measured->peak_bytes, measured->io_bytes);
}

static void print_line(const struct report *report, const char *backend, int64_t size,
                       const struct measurement *measured, double speedup) {
    if (report->rows == 0)
        printf("%s, %s; times in ms\n%9s %-9s %5s %9s %9s %9s %9s %9s %9s %9s %8s %9s\n",
               report->workload, report->mode, "size", "backend", "calls", "mean", "stdev", "min",
               "25%", "median", "75%", "max", "speed-up", "compile");
    printf("%9" PRId64 " %-9s %5d", size, backend, measured->calls);
    const double times[] = {
        measured->mean,   measured->stdev,          measured->min, measured->lower_quartile,
        measured->median, measured->upper_quartile, measured->max};
    int decimals = measured->median < 1e-4 ? 5 : 3;
    for (size_t i = 0; i < sizeof times / sizeof *times; i++)
        printf(" %9.*f", decimals, 1e3 * times[i]);
    printf(" %8.2f %9.1f", speedup, 1e3 * measured->compile);
    if (measured->examples_per_second > 0)
        printf("  %.3g M examples a second", 1e-6 * measured->examples_per_second);
    putchar('\n');
}

void report_row(struct report *report, const char *backend, int64_t size,
                const struct measurement *measured, double speedup) {
    (report->json ? print_object : print_line)(report, backend, size, measured, speedup);
    report->rows++;
    fflush(stdout);
}

void report_end(const struct report *report) {
    if (report->json) puts(report->rows ? "\n]" : "[]");
}
