#include "timing/log.h"

#include <inttypes.h>
#include <math.h>

#define NANO INT64_C(1000000000)

static void write_on_one_line(FILE *file, const char *text) {
    for (const char *at = text; *at; at++)
        fputc((unsigned char)*at < ' ' || *at == 0x7F ? '?' : *at, file);
}

void write_header(FILE *file, const char *kind, const char *name) {
    fprintf(file, "<%s '", kind);
    write_on_one_line(file, name);
    fputs("'>\n", file);
}

void write_text(FILE *file, const char *key, const char *text) {
    fprintf(file, "%s: ", key);
    write_on_one_line(file, text);
    fputc('\n', file);
}

void write_count(FILE *file, const char *key, int64_t count) {
    fprintf(file, "%s: %" PRId64 "\n", key, count);
}

/* Numbers are written from integers, which are exact and which no locale changes. */
void write_seconds(FILE *file, const char *key, int64_t nanoseconds) {
    if (nanoseconds < 0) nanoseconds = 0;
    fprintf(file, "%s: %" PRId64 ".%09" PRId64 "\n", key, nanoseconds / NANO, nanoseconds % NANO);
}

void write_section_start(FILE *file, const char *backend, double probe_nanoseconds, int batch) {
    int64_t probe = llround(probe_nanoseconds * 1000);
    write_header(file, "backend", backend);
    write_count(file, "format", LOG_FORMAT);
    fprintf(file, "probe: %" PRId64 ".%012" PRId64 "\n", probe / (NANO * 1000),
            probe % (NANO * 1000));
    write_count(file, "batch", batch);
}

static void write_part_name(FILE *file, const char *key, int kind, const char *what) {
    static const char *const prefixes[] = {[PART_PLAIN] = "",
                                           [PART_FORWARD] = "forward.",
                                           [PART_BACKWARD] = "backward.",
                                           [PART_STEP] = "step."};
    if (kind < PART_PLAIN)
        fprintf(file, "%s.%s", kind == PART_ON_REF ? "on_ref" : "refused", what);
    else
        fprintf(file, "%s.%s%s", key, prefixes[kind], what);
}

void write_totals(FILE *file, const struct tally *tally, int batch, const struct scale *scale) {
    static const char *const causes[SPAN_KINDS] = {[SPAN_CAST] = "cast",
                                                   [SPAN_COPY] = "copy",
                                                   [SPAN_HOST_TRIP] = "host",
                                                   [SPAN_SCALAR] = "scalar",
                                                   [SPAN_LAYOUT] = "layout"};
    struct total adaptation = {0};
    for (int span = SPAN_BACKEND + 1; span < SPAN_KINDS; span++) {
        adaptation.ticks += tally->spans[span].ticks;
        adaptation.intervals += tally->spans[span].intervals;
    }
    write_count(file, "calls", tally->calls.times * batch);
    write_seconds(file, "total", scaled_length(scale, tally->calls.ticks));
    write_seconds(file, "total_backend", scaled_length(scale, tally->spans[SPAN_BACKEND].ticks));
    write_seconds(file, "total_adaptation", scaled_length(scale, adaptation.ticks));
    write_count(file, "intervals", tally->calls.intervals);
    write_count(file, "backend_intervals", tally->spans[SPAN_BACKEND].intervals);
    write_count(file, "adaptation_intervals", adaptation.intervals);
    for (int span = SPAN_BACKEND + 1; span < SPAN_KINDS; span++) {
        if (tally->spans[span].times == 0) continue;
        fprintf(file, "cause.%s", causes[span]);
        write_count(file, ".count", tally->spans[span].times);
        fprintf(file, "cause.%s", causes[span]);
        write_seconds(file, ".total", scaled_length(scale, tally->spans[span].ticks));
    }
    if (tally->on_host.times > 0) {
        write_count(file, "on_host.count", tally->on_host.times);
        write_seconds(file, "on_host.total", scaled_length(scale, tally->on_host.ticks));
    }
    for (int i = 0; i < tally->num_parts; i++) {
        const struct part *part = &tally->parts[i];
        write_part_name(file, "part", part->kind, part->what);
        write_count(file, ".calls", part->total.times);
        write_part_name(file, "part", part->kind, part->what);
        write_seconds(file, ".total", scaled_length(scale, part->total.ticks));
        write_part_name(file, "part", part->kind, part->what);
        write_count(file, ".intervals", part->total.intervals);
    }
}

void write_stamps(FILE *file, const struct stamp *stamps, size_t count, const struct scale *scale) {
    static const char *const keys[KEY_COUNT] = {"tb0", "tb4", "tb1", "tb2", "to0", "to1",
                                                "tt0", "tt1", "",    "tp1", "tr0", "tr1"};
    int64_t latest = INT64_MIN;
    for (const struct stamp *stamp = stamps; stamp < stamps + count; stamp++) {
        if (stamp->key == KEY_PART) write_part_name(file, "tp0", stamp->detail, stamp->what);
        /* The counters of two cores may differ by a few ticks. */
        if (stamp->ticks > latest) latest = stamp->ticks;
        write_seconds(file, keys[stamp->key], scaled_time(scale, latest));
    }
}

struct contents {
    void (*write)(FILE *file, const void *user);
    const void *user;
};

static ivyc_status write_contents(FILE *file, const void *user) {
    const struct contents *contents = user;
    contents->write(file, contents->user);
    fputs("end of analysis\n", file);
    return IVYC_OK;
}

ivyc_status write_log(const char *path, void (*write)(FILE *file, const void *user),
                      const void *user) {
    ivyc_status status = hook_make_folders_for(path);
    return status == IVYC_OK
               ? hook_replace_file(path, write_contents, &(struct contents){write, user})
               : status;
}
