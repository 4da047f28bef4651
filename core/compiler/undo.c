/* Saving the parts of variables that a run overwrites while it may yet fail, and putting them back.
 */
#include "core/compiler/build.h"
#include "core/compiler/run.h"
#include "core/graph/layout.h"

#include <string.h>

/* Sets aside room for a dense copy of a view. */
static bool reserve(struct program *program, const ivyc_view *original, ivyc_view *copy) {
    struct access *place = ARENA_NEW(&program->arena, struct access, 1);
    if (!place) return false;
    size_t *used = &program->buffers[program->undo_buffer].bytes;
    *place = dense_place(0, (ivyc_ints){original->shape, original->rank});
    *copy = *original;
    copy->offset = (int64_t)*used / copy->item_size;
    copy->strides = place->strides;
    copy->dense = true;
    *used += ((size_t)(copy->count * copy->item_size) + 7) / 8 * 8;
    return true;
}

static bool describe(struct build *build, const struct use *store, struct undo *undo) {
    struct program *program = build->program;
    undo->step = store->draft->step;
    undo->buffer = buffer_of(build, store->access.buffer);
    if (is_scatter_into(store->draft)) {
        undo->scatter = program->steps[undo->step].tasks;
        undo->part = undo->scatter->views[2];
        return reserve(program, &undo->scatter->views[0], &undo->copy) &&
               reserve(program, &undo->scatter->views[1], &undo->indices);
    }
    ivyc_ints extent = extent_of(store);
    int64_t *shape = ARENA_NEW(&program->arena, int64_t, 2 * extent.count);
    if (!shape) return false;
    size_t bytes = (size_t)extent.count * sizeof *shape;
    undo->part = tensor_of(build, store->access.buffer)->view;
    undo->part.offset = store->access.offset;
    undo->part.count = ints_product(extent);
    undo->part.rank = extent.count;
    undo->part.shape = memcpy(shape, extent.values, bytes);
    undo->part.strides = memcpy(shape + extent.count, store->access.strides, bytes);
    undo->part.dense = false;
    return reserve(program, &undo->part, &undo->copy);
}

bool list_undos(struct build *build) {
    struct undo *last = NULL;
    for (const struct draft *draft = build->drafts; draft; draft = draft->next) {
        for (const struct use *use = draft->uses; use; use = use->next_in_draft) {
            if (!use->saved) continue;
            struct undo *undo = ARENA_NEW(&build->program->arena, struct undo, 1);
            if (!undo || !describe(build, use, undo)) return false;
            undo->previous = last;
            last = *(last ? &last->next : &build->program->undos) = undo;
        }
    }
    return true;
}

static ivyc_status save(const struct run *run, const struct undo *undo) {
    const struct program *program = run->program;
    ivyc_view part = view_in(run, undo->buffer, &undo->part),
              copy = view_in(run, program->undo_buffer, &undo->copy);
    if (!undo->scatter) return copy_view(program->backend, &part, &copy);
    ivyc_view given = view_in(run, undo->scatter->buffers[1], &undo->scatter->views[1]),
              indices = view_in(run, program->undo_buffer, &undo->indices);
    const ivyc_view *in[] = {&part, &indices}, *out = &copy;
    ivyc_status status = copy_view(program->backend, &given, &indices);
    return status != IVYC_OK
               ? status
               : run_slot(program->backend,
                          &(struct slot_call){
                              SLOT_GATHER, in, &out, 2, 1,
                              &(ivyc_settings){.axis = settings_of(&undo->scatter->op)->axis}});
}

ivyc_status save_parts(const struct run *run, int step, const struct undo **last_saved) {
    for (const struct undo *undo = *last_saved ? (*last_saved)->next : run->program->undos;
         undo && undo->step == step; undo = undo->next) {
        ivyc_status status = save(run, undo);
        if (status != IVYC_OK) return status;
        *last_saved = undo;
    }
    return IVYC_OK;
}

/* The slot could run out of memory, which may be why the run has failed. All three views are dense,
 * and the indices are in range. */
static void scatter_on_host(const ivyc_view *saved, const ivyc_view *indices,
                            const ivyc_view *whole, int axis) {
    const int64_t *index = ivyc_view_data(indices), rows = indices->shape[0];
    int64_t outer = ints_product((ivyc_ints){whole->shape, axis}), inner = saved->strides[axis];
    size_t item = (size_t)whole->item_size;
    for (int64_t row = 0; row < rows; row++) {
        int64_t cell = 0;
        for (int k = axis; k < axis + indices->shape[1]; k++, index++)
            cell = cell * whole->shape[k] + *index + (*index < 0 ? whole->shape[k] : 0);
        for (int64_t i = 0; i < outer; i++)
            memcpy((char *)ivyc_view_data(whole) +
                       (size_t)(i * (whole->count / outer) + cell * inner) * item,
                   (char *)ivyc_view_data(saved) + (size_t)((i * rows + row) * inner) * item,
                   (size_t)inner * item);
    }
}

void restore_parts(const struct run *run, const struct undo *last_saved) {
    const struct program *program = run->program;
    for (const struct undo *undo = last_saved; undo; undo = undo->previous) {
        ivyc_view part = view_in(run, undo->buffer, &undo->part),
                  copy = view_in(run, program->undo_buffer, &undo->copy);
        if (!undo->scatter) {
            copy_view(program->backend, &copy, &part);
            continue;
        }
        ivyc_view indices = view_in(run, program->undo_buffer, &undo->indices);
        const ivyc_view *in[] = {&copy, &indices}, *out = &part;
        ivyc_settings settings = {.op = IVYC_REPLACE,
                                  .axis = settings_of(&undo->scatter->op)->axis};
        if (program->device)
            run_slot(program->backend,
                     &(struct slot_call){SLOT_SCATTER_INTO, in, &out, 2, 1, &settings});
        else
            scatter_on_host(&copy, &indices, &part, settings.axis);
    }
}
