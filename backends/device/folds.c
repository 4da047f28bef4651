/* The launch shapes of generated kernels. They follow from a kernel's shape alone, so that a sum
 * has the same bits in every run. */
#include "backends/device/shared.h"

enum {
    COALESCED_THREADS = 32, /* neighbours that should read neighbouring elements */
    LEAST_LANE_POINTS = 2,  /* the fewest packs for each thread */
    LEAST_SPLIT_POINTS = 8, /* the same, if the parts need a second launch */
};

static int64_t power_of_two(int64_t at_least, int64_t most) {
    int64_t power = 1;
    while (power < at_least && power < most) power *= 2;
    return power;
}

int64_t count_lanes(const struct device *device, int64_t kept, int64_t wanted,
                    bool innermost_is_reduced) {
    int64_t group = device->group_size;
    if (innermost_is_reduced) return power_of_two(wanted, group);
    bool plenty = kept >= group * ENOUGH_GROUPS / 4 || group < COALESCED_THREADS;
    return power_of_two(wanted, group / power_of_two(kept, plenty ? group : COALESCED_THREADS));
}

struct fold_plan plan_fold(const struct device *device, int64_t kept, int64_t reduced,
                           bool innermost_is_reduced) {
    int64_t group = device->group_size;
    struct fold_plan fold = {
        .kept = kept,
        .reduced = reduced,
        .lanes = count_lanes(device, kept, reduced / LEAST_LANE_POINTS, innermost_is_reduced),
        .lanes_adjoin = innermost_is_reduced};
    int64_t wanted = ENOUGH_GROUPS / divide_up(kept, group / fold.lanes),
            possible = reduced / (fold.lanes * LEAST_SPLIT_POINTS);
    fold.splits = wanted < possible ? wanted : possible;
    if (fold.splits < 2) fold.splits = 1;
    fold.part_room = fold.splits > 1 ? fold.splits * kept : 0;
    return fold;
}

ivyc_status launch_generated(struct device *device, void *function, struct buffer *const *buffers,
                             int count, struct fold_plan *parameters, size_t bytes) {
    int64_t groups = divide_up(parameters->kept, device->group_size / parameters->lanes);
    TRY(launch_groups(device, function, groups * parameters->splits, buffers, count, parameters,
                      bytes));
    if (parameters->splits == 1) return IVYC_OK;
    parameters->finishing = true;
    parameters->reduced = parameters->splits;
    parameters->splits = 1;
    return launch_groups(device, function, groups, buffers, count, parameters, bytes);
}
