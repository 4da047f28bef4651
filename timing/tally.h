/* Exact totals of stamps. */
#ifndef TIMING_TALLY_H
#define TIMING_TALLY_H

#include "timing/timer.h"

/* Each interval between two stamps holds one probe, so they are counted too. */
struct total {
    int64_t times, ticks, intervals;
};

struct part {
    int kind;
    const char *what;
    struct total total;
};

/* Past this many, parts share one more entry. */
enum { MOST_PARTS = 256 };

struct tally {
    struct total calls, spans[SPAN_KINDS];
    struct total on_host; /* the backend time between the two ways of a trip through the host */
    struct part *parts;
    int num_parts, latest_part;
};

/* Where a walk through stamps has got to. It starts zeroed, and can go on with later stamps. */
struct walk {
    int64_t stamps;
    struct opening {
        int64_t ticks, place;
    } call, span, part;
    int span_kind, part_kind;
    const char *span_what, *part_what;
    bool on_host;
};

/* False if memory ran out for a part, which is then left out. */
bool tally_stamps(struct tally *tally, struct walk *walk, const struct stamp *stamps, size_t count);
bool add_tally(struct tally *sum, const struct tally *more);

#endif
