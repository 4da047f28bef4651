/* Turns drafts into the program's tasks, and nests into kernels for the backend. */
#include "core/compiler/formulas/formula.h"

#include <string.h>

enum {
    LEAST_SHARED_POINTS = 1 << 11,
    LONG_STRETCH = 256 /* the least that a thread takes of many rows, so they can be vectorised */
};

static void mark_live(struct draft *nest) {
    for (const struct use *use = nest->uses; use; use = use->next_in_draft)
        if (use->stores && !use->dropped) resolved(use->term)->live = true;
    /* The list is turned round and back, since liveness flows from the last term to the first. */
    for (int turn = 0; turn < 2; turn++) {
        struct term *turned = NULL;
        while (nest->terms) {
            struct term *term = nest->terms;
            for (int i = 0; i < term->definition.num_operands && term->live; i++)
                resolved(term->operands[i])->live = true;
            nest->terms = term->next;
            term->next = turned;
            turned = term;
        }
        nest->terms = turned;
    }
}

/* Renumbers an access's buffer among the task's. The offset of the first access to each goes to the
 * task, so that nests which differ only in where they work have the same code. */
static void bind_access(const struct build *build, struct task *task, struct access *access) {
    int buffer = buffer_of(build, access->buffer),
        size = tensor_of(build, access->buffer)->view.item_size, place = 0;
    while (place < task->num_operands && task->buffers[place] != buffer) place++;
    if (place == task->num_operands) {
        task->buffers[task->num_operands] = buffer;
        task->offsets[task->num_operands++] = access->offset * size;
    }
    access->buffer = place;
    access->offset -= task->offsets[place] / size;
}

/* Joins neighbouring loops that every access runs through as one. */
static void merge_loops(struct kernel *kernel, struct access **accesses, int count,
                        bool keeps_first) {
    for (int loop = kernel->rank - 2; loop >= keeps_first; loop--) {
        bool unit = kernel->shape[loop] == 1;
        bool merges = unit || (kernel->reduced >> loop & 1) == (kernel->reduced >> (loop + 1) & 1);
        for (int i = 0; i < count && merges && !unit; i++)
            merges = accesses[i]->strides[loop] ==
                     accesses[i]->strides[loop + 1] * kernel->shape[loop + 1];
        if (!merges) continue;
        size_t moved = (size_t)(--kernel->rank - loop) * sizeof(int64_t);
        kernel->shape[loop + 1] *= kernel->shape[loop];
        memmove(&kernel->shape[loop], &kernel->shape[loop + 1], moved);
        for (int i = 0; i < count; i++)
            memmove(&accesses[i]->strides[loop], &accesses[i]->strides[loop + 1], moved);
        unsigned outer = (1U << loop) - 1;
        kernel->reduced = (kernel->reduced & outer) | (kernel->reduced >> 1 & ~outer);
    }
}

static bool lower_nest(struct build *build, struct draft *nest, struct task *task,
                       struct kernel *kernel) {
    struct arena *kept = &build->program->arena;
    int most = nest->num_terms + nest->num_stores, num_accesses = 0;
    struct kernel_term *terms = ARENA_NEW(&build->arena, struct kernel_term, nest->num_terms);
    struct kernel_store *stores = ARENA_NEW(&build->arena, struct kernel_store, nest->num_stores);
    struct access **accesses = ARENA_NEW(&build->arena, struct access *, 2 * most);
    struct kernel_prefetch *prefetches =
        ARENA_NEW(&build->arena, struct kernel_prefetch, KERNEL_PREFETCHES);
    task->buffers = ARENA_NEW(kept, int, most);
    task->offsets = ARENA_NEW(kept, int64_t, most);
    int64_t *loops = ARENA_NEW(kept, int64_t, nest->loops.count);
    if (!terms || !stores || !accesses || !prefetches || !task->buffers || !task->offsets || !loops)
        return false;
    memcpy(loops, nest->loops.values, (size_t)nest->loops.count * sizeof *loops);
    task->loops = (ivyc_ints){loops, nest->loops.count};
    *kernel = (struct kernel){.rank = nest->loops.count,
                              .reduced = nest->reduced,
                              .in_place = nest->in_place,
                              .is_fast = build->is_fast,
                              .terms = terms,
                              .stores = stores,
                              .prefetches = prefetches};
    memcpy(kernel->shape, nest->loops.values, sizeof kernel->shape);

    mark_live(nest);
    for (const struct use *use = nest->uses; use; use = use->next_in_draft)
        if (!use->stores) use->term->definition.access = use->access;
    for (struct term *term = nest->terms; term; term = term->next) {
        if (!term->live) continue;
        struct kernel_term *lowered = &terms[term->number = kernel->num_terms++];
        *lowered = term->definition;
        for (int i = 0; i < lowered->num_operands; i++)
            lowered->operands[i] = resolved(term->operands[i])->number;
        if (lowered->kind == TERM_LOAD) bind_access(build, task, &lowered->access);
        if (has_access(lowered)) accesses[num_accesses++] = &lowered->access;
    }
    for (const struct use *use = nest->uses; use; use = use->next_in_draft) {
        if (!use->stores || use->dropped) continue;
        struct kernel_store *store = &stores[kernel->num_stores++];
        *store = (struct kernel_store){.term = resolved(use->term)->number,
                                       .fold = use->fold,
                                       .dtype = dtype_of(tensor_of(build, use->access.buffer)),
                                       .access = use->access,
                                       .rough = use->rough};
        bind_access(build, task, accesses[num_accesses++] = &store->access);
    }
    for (const struct use *use = nest->uses; use; use = use->next_in_draft) {
        if (kernel->num_prefetches == KERNEL_PREFETCHES || !is_worth_prefetching(build, use))
            continue;
        struct kernel_prefetch *prefetch = &prefetches[kernel->num_prefetches++];
        *prefetch = (struct kernel_prefetch){use->access,
                                             tensor_of(build, use->access.buffer)->view.item_size};
        bind_access(build, task, accesses[num_accesses++] = &prefetch->access);
    }
    nest->is_lowered = true;
    kernel->num_buffers = task->num_operands;
    merge_loops(kernel, accesses, num_accesses, build->program->steps[nest->step].num_tasks > 1);
    return true;
}

static bool lower_call(struct build *build, const struct draft *call, struct task *task) {
    struct arena *kept = &build->program->arena;
    for (const struct use *use = call->uses; use; use = use->next_in_draft) task->num_operands++;
    task->num_inputs = task->num_operands - call->num_stores;
    task->buffers = ARENA_NEW(kept, int, task->num_operands);
    task->views = ARENA_NEW(kept, ivyc_view, task->num_operands);
    if (!task->buffers || !task->views) return false;
    int place = task->num_operands;
    for (const struct use *use = call->uses; use; use = use->next_in_draft) {
        ivyc_view *view = &task->views[--place];
        int64_t *strides = ARENA_NEW(kept, int64_t, rank_of(use->operand));
        if (!strides) return false;
        *view = use->operand->view;
        view->offset = use->access.offset;
        view->strides = memcpy(strides, use->access.strides, (size_t)view->rank * sizeof *strides);
        view_update_dense(view);
        task->buffers[place] = buffer_of(build, use->access.buffer);
    }
    return true;
}

/* Its loops are one of length 1 if there is no batch, the batch's axes, and the product's three. */
static bool lower_product(struct build *build, const struct task *task, struct kernel *kernel) {
    struct kernel_term *terms = ARENA_NEW(&build->arena, struct kernel_term, 2);
    struct kernel_store *store = ARENA_NEW(&build->arena, struct kernel_store, 1);
    if (!terms || !store) return false;
    const ivyc_view *a = &task->views[0], *result = &task->views[2];
    int batch = result->rank - 2, rows = batch > 0 ? batch : 1, columns = rows + 1, sum = rows + 2;
    *kernel = (struct kernel){.kind = KERNEL_PRODUCT,
                              .rank = sum + 1,
                              .shape = {1},
                              .num_buffers = 3,
                              .num_terms = 2,
                              .num_stores = 1,
                              .terms = terms,
                              .stores = store,
                              .is_fast = build->is_fast};
    memcpy(kernel->shape, result->shape, (size_t)batch * sizeof(int64_t));
    kernel->shape[rows] = result->shape[batch];
    kernel->shape[columns] = result->shape[batch + 1];
    kernel->shape[sum] = a->shape[batch + 1];
    *store = (struct kernel_store){.fold = NO_FOLD, .dtype = a->dtype};
    const int loops[3][2] = {{rows, sum}, {sum, columns}, {rows, columns}};
    for (int i = 0; i < 3; i++) {
        if (i < 2) terms[i] = (struct kernel_term){.kind = TERM_LOAD, .dtype = a->dtype};
        struct access *access = i < 2 ? &terms[i].access : &store->access;
        access->buffer = i;
        memcpy(access->strides, task->views[i].strides, (size_t)batch * sizeof(int64_t));
        for (int k = 0; k < 2; k++)
            access->strides[loops[i][k]] = task->views[i].strides[batch + k];
    }
    return true;
}

/* It runs as any lone kernel does, unless it has checks. Then it stays on one thread, so that it
 * always reports the same matrix. */
static bool lower_generated(struct build *build, struct step *step, struct task *task,
                            struct kernel *kernel) {
    const struct formula *formula =
        task->op.primitive->fusion == FUSE_FORMULA ? task->op.parameters : NULL;
    if (formula) *kernel = formula->kernel;
    if ((!formula && !lower_product(build, task, kernel)) ||
        !(task->offsets = ARENA_NEW(&build->program->arena, int64_t, task->num_operands)))
        return false;
    for (int i = 0; i < task->num_operands; i++)
        task->offsets[i] = task->views[i].offset * task->views[i].item_size;
    task->kind = kernel->num_checks > 0 ? TASK_CHECKED : TASK_KERNEL;
    task->loops =
        (ivyc_ints){task->views[task->num_inputs].shape, task->views[task->num_inputs].rank};
    task->rows = step->end = step->tile = kernel->shape[0];
    double work = formula ? shared_work(formula)
                          : (double)ints_product((ivyc_ints){kernel->shape, kernel->rank});
    step->threads = threads_for(build->program, task->rows, work);
    return true;
}

static bool has_effect(const struct draft *draft) {
    for (const struct use *use = draft->uses; use; use = use->next_in_draft)
        if (use->stores && !use->dropped) return true;
    return false;
}

/* A lone kernel has no one to keep pace with, so its time is simply its first loop, as merged. */
static void pace_alone(struct step *step, struct task *task, struct kernel *kernel) {
    task->lead = task->lag = step->start = 0;
    task->rows = step->end = step->tile = kernel->shape[0];

    /* The source must not depend on the number of threads, or the results' bits might. */
    bool may_be_shared =
        !(kernel->reduced & 1) &&
        ints_product((ivyc_ints){kernel->shape, kernel->rank}) >= LEAST_SHARED_POINTS;
    kernel->least_rows = !may_be_shared                            ? task->rows
                         : task->rows >= 2 * (int64_t)LONG_STRETCH ? LONG_STRETCH
                                                                   : 1;
    while (step->threads > 1 && step->threads * kernel->least_rows > task->rows) step->threads--;
}

bool lower(struct build *build, struct kernel **kernels, int *num_kernels) {
    struct program *program = build->program;
    if (!(*kernels = ARENA_NEW(&build->arena, struct kernel, build->num_drafts))) return false;
    *num_kernels = 0;
    for (struct draft *draft = build->drafts; draft;) {
        struct step *step = &program->steps[draft->step];
        if (!(step->tasks = ARENA_NEW(&program->arena, struct task, step->num_tasks))) return false;
        int count = 0;
        for (int i = 0; i < step->num_tasks; i++, draft = draft->next) {
            if (!has_effect(draft)) continue;
            struct task *task = &step->tasks[count++];
            *task = (struct task){.kind = draft->kind,
                                  .op = draft->op,
                                  .rows = draft->loops.values[0],
                                  .lead = draft->lead,
                                  .lag = draft->lag};
            if (draft->kind != TASK_KERNEL) {
                if (!lower_call(build, draft, task) ||
                    (draft->kind == TASK_GENERATED &&
                     !lower_generated(build, step, task,
                                      &(*kernels)[task->kernel = (*num_kernels)++])))
                    return false;
                continue;
            }
            struct kernel *kernel = &(*kernels)[task->kernel = (*num_kernels)++];
            if (!lower_nest(build, draft, task, kernel)) return false;
            kernel->least_rows = 1;
            if (step->num_tasks == 1) pace_alone(step, task, kernel);
        }
        step->num_tasks = count;
    }
    return true;
}
