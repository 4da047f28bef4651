/* What every kernel can use. Like the other files here, this is read both by the host's compiler,
 * for its structs, and by the device's, with ON_DEVICE defined.
 *
 * Kernels are written in what OpenCL C 1.2 and CUDA C++ have in common. Each driver defines:
 *
 *   i8 ... u64, INFINITY, NAN     and the math functions are type-generic
 *   KERNEL, INLINE                start a kernel, which is void, and a function that kernels call
 *   GLOBAL, SHARED                qualify a pointer to a buffer, and an array that a group shares
 *   PARAMETERS(type)              a kernel's last argument, which is named p
 *   THREAD, LANE, GROUP_NUMBER    the thread's number in the launch (i64) and in its group (int),
 *                                 and its group's (i64)
 *   BARRIER()                     waits for the group, and for its writes to SHARED arrays
 *   CLAIM(flag, value)            sets a GLOBAL u32 that is 0, atomically; true if it did
 *   MULTIPLY_HIGH(a, b), LEADING_ZEROS(a)    of u64
 *
 * A kernel's name starts with ivyc_, so that a profiler or a sanitizer can tell ours from the
 * vendor's.
 *
 * Before them come GROUP, the threads in a group, and HAS_FLOAT64. A file of kernels also gets T,
 * the type that it is compiled for; REAL, which is 1 if that is a float; W, which is double for a
 * float if the device has that, and else T; add, mul, minimum and maximum on W; and `pack`, which
 * holds WIDTH of T. For a float, it also gets the casts of backends/cpu/halves.h. */
#ifndef ON_DEVICE
#pragma once
#include <stdint.h>
typedef int64_t i64;
#endif

/* A product of rank 16 loops over 17 axes. */
enum { LAYOUT_RANK = 17, LAYOUT_OPERANDS = 4 };

/* Points that several operands are walked through together. With what else a kernel takes, it must
 * fit in the 1,024 bytes that every device allows. */
struct layout {
    i64 count, rank;
    i64 starts[LAYOUT_OPERANDS];
    i64 shape[LAYOUT_RANK];
    i64 strides[LAYOUT_RANK][LAYOUT_OPERANDS];
};

/* How a generated kernel's points are shared out. A group folds GROUP / lanes results, with `lanes`
 * threads on each. Where results are few, each is first folded in `splits` parts, and a second,
 * finishing launch folds those. A kernel with no fold has only `kept` points. A point is a pack. */
struct fold_plan {
    i64 kept, reduced;
    i64 lanes, lanes_adjoin; /* they do if the innermost loop is reduced */
    i64 splits, finishing, part_room;
};

/* A pack is a few elements in a row, of up to 16 bytes, that one thread takes together. It moves in
 * one instruction if they are adjacent and aligned.
 *
 * This layout's first axes are the kept ones, and its last axis counts packs. */
struct any_layout {
    struct fold_plan fold;
    i64 kept_rank;
    i64 row_length, steps[LAYOUT_OPERANDS]; /* of the last axis, in elements */
    struct layout layout;
};

/* The parameters of a formula or a loop with this many buffers. `start` is in bytes, and the rest
 * are as in struct kernel_control. */
#define FORMULA_PARAMETERS(count)                                                                  \
    {                                                                                              \
        i64 record, steps, stops;                                                                  \
        struct formula_place places[count];                                                        \
    }
struct formula_place {
    i64 start, step, point;
};

/* A dense tensor as [outer, length, inner], for work along its middle axis. */
struct lines {
    i64 outer, length, inner;
};

enum fault_kind {
    FAULT_NONE,
    FAULT_GATHER,
    FAULT_SCATTER,
    FAULT_SINGULAR,
    FAULT_INDEFINITE,
    FAULT_UNCONVERGED
};

/* What a kernel leaves for the host to find. The values are an index and its axis's length, or a
 * matrix's place in the batch. */
struct fault_record {
    unsigned kind, count;
    i64 values[LAYOUT_RANK];
};

#ifdef ON_DEVICE

/* Takes the last digit off a number. A GPU divides far faster in 32 bits. */
INLINE i64 take_digit(i64 *number, i64 base) {
    i64 whole = *number;
    *number = (whole | base) >> 32 ? whole / base : (i64)((u32)whole / (u32)base);
    return whole - *number * base;
}

/* Moves `at` by a point of the layout's axes from `first` up to `end`. */
INLINE void advance(const struct layout *layout, int first, int end, i64 point, i64 *at) {
    for (int axis = end - 1; axis >= first; axis--) {
        i64 index = axis == first ? point : take_digit(&point, layout->shape[axis]);
        for (int i = 0; i < LAYOUT_OPERANDS; i++) at[i] += index * layout->strides[axis][i];
    }
}

/* Sets at[i] to operand i's element at a point of the layout. */
INLINE void locate(const struct layout *layout, i64 point, i64 *at) {
    for (int i = 0; i < LAYOUT_OPERANDS; i++) at[i] = layout->starts[i];
    advance(layout, 0, (int)layout->rank, point, at);
}

INLINE void locate_kept(const struct any_layout *p, i64 point, i64 *at) {
    for (int i = 0; i < LAYOUT_OPERANDS; i++) at[i] = p->layout.starts[i];
    advance(&p->layout, 0, (int)p->kept_rank, point, at);
}

INLINE void locate_reduced(const struct any_layout *p, const i64 *kept, i64 point, i64 *at) {
    for (int i = 0; i < LAYOUT_OPERANDS; i++) at[i] = kept[i];
    advance(&p->layout, (int)p->kept_rank, (int)p->layout.rank, point, at);
}

INLINE i64 lesser(i64 a, i64 b) { return a < b ? a : b; }

#define PACK(type, width)                                                                          \
    struct __attribute__((aligned(sizeof(type) * (width)))) {                                      \
        type items[width];                                                                         \
    }

/* A loop that is unrolled, so that the arrays which it indexes can stay in registers. */
#define FOR_EACH(index, count) _Pragma("unroll") for (int index = 0; index < (int)(count); index++)

#define IS_WHOLE(pack, first, step, count)                                                         \
    ((step) == 1 && (count) * sizeof *(first) == sizeof(pack) &&                                   \
     (size_t)(first) % sizeof(pack) == 0)

/* These move `count` elements that are `step` apart. A load repeats the first to fill its pack. */
#define LOAD_PACK(type, pack, first, step, count)                                                  \
    do {                                                                                           \
        if (IS_WHOLE(pack, first, step, count)) {                                                  \
            pack = *(GLOBAL const type *)(first);                                                  \
            break;                                                                                 \
        }                                                                                          \
        FOR_EACH(i_, sizeof(pack) / sizeof *(first))                                               \
            pack.items[i_] = (first)[i_ < (count) ? i_ * (step) : 0];                              \
    } while (0)
#define STORE_PACK(type, pack, first, step, count)                                                 \
    do {                                                                                           \
        if (IS_WHOLE(pack, first, step, count)) {                                                  \
            *(GLOBAL type *)(first) = pack;                                                        \
            break;                                                                                 \
        }                                                                                          \
        FOR_EACH(i_, sizeof(pack) / sizeof *(first))                                               \
            if (i_ < (count)) (first)[i_ * (step)] = pack.items[i_];                               \
    } while (0)

/* The elements in the pack with this number. Only a row's last may have fewer than `width`. */
INLINE int count_items(const struct any_layout *p, i64 number, int width) {
    if (p->row_length % width == 0) return width;
    i64 place = take_digit(&number, p->layout.shape[p->layout.rank - 1]);
    return (int)lesser(width, p->row_length - place * width);
}

/* A thread's share of a fold: the result that it works on, and its points of that. */
struct fold_share {
    i64 kept, split, first, end, step;
    int lane, spacing; /* its place among that result's threads, and how far apart those are */
    int writes;
};

INLINE struct fold_share share_of_fold(const struct fold_plan *fold) {
    struct fold_share share;
    int lanes = (int)fold->lanes, results = GROUP / lanes;
    i64 block = GROUP_NUMBER;
    share.split = take_digit(&block, fold->splits);
    share.lane = fold->lanes_adjoin ? LANE % lanes : LANE / results;
    share.spacing = fold->lanes_adjoin ? 1 : results;
    share.kept = block * results + (fold->lanes_adjoin ? LANE / lanes : LANE % results);
    share.first = share.split * lanes + share.lane;
    share.step = fold->splits * lanes;
    share.end = share.kept < fold->kept ? fold->reduced : 0;
    share.writes = share.lane == 0 && share.kept < fold->kept;
    return share;
}

/* Adds to a float sum, and adds what that loses to `lost`. Once the sum is infinite, that is NaN
 * and means nothing. */
#define ADD_EXACTLY(type, sum, lost, term)                                                         \
    do {                                                                                           \
        const type new_sum = sum + term, taken = new_sum - sum;                                    \
        lost += (sum - (new_sum - taken)) + (term - taken);                                        \
        sum = new_sum;                                                                             \
    } while (0)
#define WITH_LOST(sum, lost) (lost == lost && lost != 0 ? sum + lost : sum)

#endif
