#include "timing/tally.h"

#include <stdlib.h>

static void add_total(struct total *sum, struct total more) {
    sum->times += more.times;
    sum->ticks += more.ticks;
    sum->intervals += more.intervals;
}

/* Parts come in the same order call after call, so the search starts after the latest. */
static bool add_part(struct tally *tally, struct part part) {
    for (int i = 0; i < tally->num_parts; i++) {
        if (++tally->latest_part >= tally->num_parts) tally->latest_part = 0;
        struct part *known = &tally->parts[tally->latest_part];
        if (known->what != part.what || known->kind != part.kind) continue;
        add_total(&known->total, part.total);
        return true;
    }
    static const char other[] = "other";
    if (tally->num_parts >= MOST_PARTS && part.what != other && part.kind >= PART_PLAIN)
        return add_part(tally, (struct part){PART_PLAIN, other, part.total});
    struct part *parts = reallocarray(tally->parts, (size_t)tally->num_parts + 1, sizeof *parts);
    if (!parts) return false;
    tally->parts = parts;
    parts[tally->latest_part = tally->num_parts++] = part;
    return true;
}

static inline struct total since(const struct opening *opening, int64_t now, int64_t place) {
    return (struct total){1, now - opening->ticks, place - opening->place};
}

bool tally_stamps(struct tally *tally, struct walk *walk, const struct stamp *stamps,
                  size_t count) {
    bool whole = true;
    for (const struct stamp *stamp = stamps; stamp < stamps + count; stamp++) {
        int64_t place = walk->stamps++;
        switch (stamp->key) {
        case KEY_CALL:
            walk->call = (struct opening){stamp->ticks, place};
            walk->on_host = false;
            break;
        case KEY_BACKEND:
        case KEY_ADAPTATION:
            walk->span = (struct opening){stamp->ticks, place};
            walk->span_kind = stamp->detail;
            walk->span_what = stamp->what;
            break;
        case KEY_PART:
            walk->part = (struct opening){stamp->ticks, place};
            walk->part_kind = stamp->detail;
            walk->part_what = stamp->what;
            break;
        case KEY_CALL_END: add_total(&tally->calls, since(&walk->call, stamp->ticks, place)); break;
        case KEY_BACKEND_END:
            add_total(&tally->spans[SPAN_BACKEND], since(&walk->span, stamp->ticks, place));
            if (walk->on_host) add_total(&tally->on_host, since(&walk->span, stamp->ticks, place));
            if (walk->span_what)
                whole &= add_part(tally, (struct part){walk->span_kind, walk->span_what,
                                                       since(&walk->span, stamp->ticks, place)});
            break;
        case KEY_ADAPTATION_END:
            walk->on_host ^= walk->span_kind == SPAN_HOST_TRIP;
            add_total(&tally->spans[walk->span_kind], since(&walk->span, stamp->ticks, place));
            break;
        case KEY_PART_END:
            whole &= add_part(tally, (struct part){walk->part_kind, walk->part_what,
                                                   since(&walk->part, stamp->ticks, place)});
            break;
        default: break;
        }
    }
    return whole;
}

bool add_tally(struct tally *sum, const struct tally *more) {
    bool whole = true;
    add_total(&sum->calls, more->calls);
    add_total(&sum->on_host, more->on_host);
    for (int i = 0; i < SPAN_KINDS; i++) add_total(&sum->spans[i], more->spans[i]);
    for (int i = 0; i < more->num_parts; i++) whole &= add_part(sum, more->parts[i]);
    return whole;
}
