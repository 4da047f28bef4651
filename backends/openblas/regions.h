/* Cuts the result of a sliding window into regions: boxes of cells whose windows have the same taps
 * inside the source. Within one, a tap is a fixed offset and there is no padding to test for. */
#ifndef BACKENDS_REGIONS_H
#define BACKENDS_REGIONS_H

#include "backends/openblas/openblas.h"
#include "backends/openblas/window_loops.h"

/* Dense [N, D, H, W, C] shapes. The adjoint goes from y to x, and numbers the taps backwards. */
struct sliding {
    const int64_t *from_shape, *to_shape, *kernel;
    const ivyc_settings *window;
    bool is_adjoint;
};

struct regions {
    struct sliding sliding;
    struct segment *segments[3];
    int64_t counts[3], count;
    int64_t most_taps; /* of any region, and at least 1 */
};

/* Gives false when memory is out. Else call release_regions. */
bool find_regions(struct regions *regions, struct sliding sliding);
void release_regions(struct regions *regions);

/* The shares from `first` to `end` - 1, out of `count` equal ones, of the cells of every region. */
struct shares {
    int64_t first, end, count;
};

/* How many shares leave each with data that fit in the cache. */
int64_t cached_shares(const struct regions *regions);

/* Calls `visit` on lists of cells, each from one region. `taps` is room for most_taps. */
typedef void visit_cells(void *user, const struct cells *cells);
void visit_regions(const struct regions *regions, struct shares shares, struct tap *taps,
                   visit_cells *visit, void *user);

/* The same for each share in turn, with room of its own. */
ivyc_status visit_each_share(const struct regions *regions, struct shares shares,
                             visit_cells *visit, void *user);

static inline int64_t clamped(int64_t value, int64_t least, int64_t most) {
    return value < least ? least : smaller(value, most);
}

#endif
