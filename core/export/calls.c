/* The slots that stay calls in a plan, as calls of the routines. */
#include "backends/generator/generator.h"
#include "core/export/steps.h"

#include <inttypes.h>

enum { MOST_OPERANDS = 5 };

/* A task whose operands are dense. */
struct call {
    struct function *f;
    const ivyc_settings *settings;
    const ivyc_view *views;
    int count;
    struct place places[MOST_OPERANDS];
};

/* What a routine takes after its operands, in this order. */
struct extras {
    const char *table;
    ivyc_ints numbers;
    int64_t doubles; /* of scratch memory */
    bool may_fail;
};

static void call_routine(const struct call *call, const char *routine, struct extras extras) {
    struct place scratch = take_block(call->f, extras.doubles, sizeof(double));
    FILE *out = start_line(call->f);
    fprintf(out, "%s%s_%s", extras.may_fail ? CHECKED_START : "", routine,
            value_type(call->views[0].dtype));
    for (int i = 0; i < call->count; i++)
        fprintf(out, "%s(%s *)(%s)", i ? ", " : "(", memory_type(call->views[i].dtype),
                call->places[i].text);
    if (extras.table) fprintf(out, ", &%s", extras.table);
    for (int i = 0; i < extras.numbers.count; i++)
        fprintf(out, ", %" PRId64, extras.numbers.values[i]);
    if (extras.doubles > 0) fprintf(out, ", (double *)(%s)", scratch.text);
    fputs(extras.may_fail ? ")" CHECKED_END : ");\n", out);
    give_back(call->f, &scratch);
}

#define CALL(call, routine, ...) call_routine(call, routine, (struct extras){__VA_ARGS__})

/* A constant struct that has these numbers, and then these arrays. */
static struct name add_table(const struct call *call, const char *type, ivyc_ints numbers,
                             const ivyc_ints *arrays, int num_arrays) {
    struct text text;
    if (!text_begin(call->f->listing, &text)) return (struct name){""};
    fprintf(text.out, "static const struct %s @ = {", type);
    for (int i = 0; i < numbers.count; i++)
        fprintf(text.out, "%s%" PRId64, i ? ", " : "", numbers.values[i]);
    for (const ivyc_ints *array = arrays; array < arrays + num_arrays; array++)
        for (int i = 0; i < array->count; i++)
            fprintf(text.out, "%s%" PRId64 "%s", i ? ", " : ", {", array->values[i],
                    i == array->count - 1 ? "}" : "");
    fputs("};\n", text.out);
    return add_definition(call->f->listing, "table", &text);
}

static int64_t product_of(const ivyc_view *view, int first, int end) {
    return ints_product((ivyc_ints){view->shape + first, end - first});
}

static void call_on_lines(const struct call *call, const char *routine, bool has_flag, int op) {
    const ivyc_view *x = call->views;
    int axis = call->settings->axis;
    int64_t numbers[] = {product_of(x, 0, axis), x->shape[axis], product_of(x, axis + 1, x->rank),
                         call->settings->op == op};
    CALL(call, routine, .numbers = {numbers, 3 + has_flag});
}

static struct name add_selection(const struct call *call, const ivyc_view *indexed) {
    const int64_t *indices = call->views[1].shape;
    int axis = call->settings->axis, end = axis + (int)indices[1];
    return add_table(call, "selection",
                     IVYC_INTS(product_of(indexed, 0, axis), product_of(indexed, axis, end),
                               product_of(indexed, end, indexed->rank), indices[0], indices[1]),
                     &(ivyc_ints){indexed->shape + axis, end - axis}, 1);
}

static void scatter(const struct call *call, bool starts_from_zeros) {
    const ivyc_view *y = &call->views[2];
    struct name table = add_selection(call, y);
    int how = call->settings->op;
    if (starts_from_zeros)
        write_line(call->f, "memset(%s, 0, %" PRId64 ");", call->places[2].text,
                   y->count * y->item_size);
    /* A minimum or maximum starts from one of its own updates. */
    if (how != IVYC_SUM) CALL(call, "scatter_replace", .table = table.text, .may_fail = true);
    if (how != IVYC_REPLACE)
        CALL(call, "scatter_combine", .table = table.text, .numbers = IVYC_INTS(how),
             .may_fail = true);
}

/* In float64, so that a cell with many updates keeps its digits. */
static void sum_widely(const struct call *call) {
    ivyc_view views[] = {call->views[0], call->views[1], call->views[2]};
    struct call wide = *call;
    wide.views = views;
    for (int i = 0; i <= 2; i += 2) {
        views[i].dtype = IVYC_FLOAT64;
        views[i].item_size = sizeof(double);
        wide.places[i] = take_block(call->f, views[i].count, sizeof(double));
    }
    write_cast(call->f, wide.places, IVYC_FLOAT64, call->places, IVYC_FLOAT32, views[0].count);
    scatter(&wide, true);
    write_cast(call->f, &call->places[2], IVYC_FLOAT32, &wide.places[2], IVYC_FLOAT64,
               views[2].count);
    for (int i = 0; i <= 2; i += 2) give_back(call->f, &wide.places[i]);
}

/* `filters` is -1 for pooling. The others say which operands are x and y. */
static void call_on_windows(const struct call *call, const char *routine, int x, int filters, int y,
                            int64_t doubles) {
    const ivyc_settings *window = call->settings;
    const ivyc_view *in = &call->views[x], *out = &call->views[y];
    ivyc_ints taps = {filters < 0 ? window->kernel : call->views[filters].shape, 3};
    const ivyc_ints arrays[] = {{in->shape + 1, 3},   {out->shape + 1, 3},    taps,
                                {window->strides, 3}, {window->dilations, 3}, {window->pads, 3}};
    struct name table =
        add_table(call, "windows",
                  IVYC_INTS(product_of(in, 0, 4), product_of(out, 0, 4), ints_product(taps),
                            in->shape[4], out->shape[4], window->groups),
                  arrays, sizeof arrays / sizeof *arrays);
    CALL(call, routine, .table = table.text, .doubles = doubles);
}

/* False for a slot that is not of these. */
static bool call_on_matrices(const struct call *call, enum slot slot) {
    const ivyc_view *a = call->views;
    if (a->rank < 2) return false;
    int64_t m = a->shape[a->rank - 2], n = a->shape[a->rank - 1], k = m < n ? m : n,
            batch = product_of(a, 0, a->rank - 2);
    if (slot == SLOT_SOLVE) {
        int64_t p = call->views[1].shape[a->rank - 1];
        CALL(call, "solve", .numbers = IVYC_INTS(batch, n, p), .doubles = n * (n + p),
             .may_fail = true);
    } else if (slot == SLOT_DET) {
        CALL(call, "det", .numbers = IVYC_INTS(batch, n), .doubles = n * n);
    } else if (slot == SLOT_CHOLESKY) {
        CALL(call, "cholesky", .numbers = IVYC_INTS(batch, n), .doubles = n * n, .may_fail = true);
    } else if (slot == SLOT_QR) {
        CALL(call, "qr", .numbers = IVYC_INTS(batch, m, n), .doubles = (n + 2 * k) * m);
    } else if (slot == SLOT_EIGH) {
        CALL(call, "eigh", .numbers = IVYC_INTS(batch, n), .doubles = (2 * n + 1) * n,
             .may_fail = true);
    } else if (slot == SLOT_SVD) {
        CALL(call, "svd", .numbers = IVYC_INTS(batch, m, n), .doubles = 3 * m * n + k * k + k,
             .may_fail = true);
    } else {
        return false;
    }
    return true;
}

static bool call_on_dense(const struct call *call, enum slot slot) {
    const ivyc_view *x = call->views, *y = &call->views[call->count - 1];
    switch (slot) {
    case SLOT_GATHER: {
        struct name table = add_selection(call, x);
        CALL(call, "gather", .table = table.text, .may_fail = true);
        break;
    }
    case SLOT_SCATTER:
        if (call->settings->op == IVYC_SUM && y->dtype == IVYC_FLOAT32)
            sum_widely(call);
        else
            scatter(call, true);
        break;
    case SLOT_SCATTER_INTO: scatter(call, false); break;
    case SLOT_SCAN: call_on_lines(call, "scan", true, IVYC_OP_MUL); break;
    case SLOT_RECURRENCE: call_on_lines(call, "recurrence", false, 0); break;
    case SLOT_ARG_REDUCE: call_on_lines(call, "arg_reduce", true, IVYC_OP_MAXIMUM); break;
    case SLOT_SORT: call_on_lines(call, "sort", true, IVYC_OP_MAXIMUM); break;
    case SLOT_CONV: call_on_windows(call, "conv", 0, 1, 2, y->shape[4]); break;
    case SLOT_CONV_INPUT: call_on_windows(call, "conv_input", 2, 1, 0, y->count); break;
    case SLOT_CONV_FILTERS: call_on_windows(call, "conv_filters", 0, 2, 1, y->count); break;
    case SLOT_MAX_POOL: call_on_windows(call, "max_pool", 0, -1, 1, 0); break;
    case SLOT_FOURIER: {
        int64_t n = x->shape[1], how = call->settings->op;
        CALL(call, "fourier",
             .numbers = IVYC_INTS(x->shape[0], n, x->shape[2], how & IVYC_FOURIER_BACKWARD,
                                  how & IVYC_FOURIER_SCALED ? n : 1),
             .doubles = 6 * n * x->item_size / (int64_t)sizeof(double));
        break;
    }
    case SLOT_SOLVE_TRIDIAGONAL: {
        int64_t n = y->shape[y->rank - 1];
        CALL(call, "solve_tridiagonal", .numbers = IVYC_INTS(y->count / n, n), .doubles = 2 * n);
        break;
    }
    default: return call_on_matrices(call, slot);
    }
    return true;
}

/* The operands are read where they lie, in a loop over the batch. */
static void multiply(struct call *call, const struct task *task, const struct place *buffers) {
    struct function *f = call->f;
    const ivyc_view *a = &task->views[0], *b = &task->views[1], *c = &task->views[2];
    int row = c->rank - 2, column = c->rank - 1;
    begin_block(f, "for (i64 item = 0; item < %" PRId64 "; item++)", product_of(c, 0, row));
    for (int i = 0; i < 3; i++) {
        const ivyc_view *view = &task->views[i];
        fprintf(start_line(f), "char *const m%d = %s", i,
                place_after(&buffers[task->buffers[i]], view->offset * view->item_size).text);
        for (int axis = 0; axis < row; axis++)
            if (c->shape[axis] > 1 && view->strides[axis] != 0)
                fprintf(f->text.out, " + item / %" PRId64 " %% %" PRId64 " * %" PRId64,
                        product_of(c, axis + 1, row), c->shape[axis],
                        view->strides[axis] * view->item_size);
        fputs(";\n", f->text.out);
        call->places[i] = place_named("m%d", i);
    }
    CALL(call, "matmul",
         .numbers = IVYC_INTS(c->shape[row], a->shape[column], c->shape[column], a->strides[row],
                              a->strides[column], b->strides[row], b->strides[column]));
    end_block(f);
}

static void concatenate(struct function *f, const struct task *task, const struct place *buffers) {
    ivyc_view part = task->views[task->num_inputs];
    int axis = settings_of(&task->op)->axis;
    for (int i = 0; i < task->num_inputs; i++) {
        part.shape = task->views[i].shape;
        write_copy(f, &buffers[task->buffers[task->num_inputs]], &part, &buffers[task->buffers[i]],
                   &task->views[i], NO_FOLD);
        part.offset += part.shape[axis] * part.strides[axis];
    }
}

/* A scalar that does not fit its new type is an error. */
static void check_fit(const struct call *call) {
    const struct dtype_facts *to = &dtype_facts[call->views[1].dtype];
    const char *scalar = call->places[0].text;
    if (call->views[0].dtype != IVYC_INT64 || to->kind != KIND_INTEGER) return;
    write_line(call->f, "if (*(i64 *)(%s) < %" PRId64 " || *(i64 *)(%s) > %" PRId64 ") return %d;",
               scalar, to->least, scalar, to->most, IVYC_ERROR_DTYPE);
}

bool write_slot(struct function *f, const struct task *task, const struct place *buffers) {
    enum slot slot = task->op.primitive->slot;
    const ivyc_view *views = task->views;
    struct call call = {f, task->op.parameters, views, task->num_operands, {{{0}, false, 0, 0}}};
    bool casts = task->kind == TASK_FIT_SCALAR || task->op.primitive->fusion == FUSE_TRANSFER ||
                 (slot == SLOT_COPY && views[0].dtype != views[1].dtype),
         is_known = true;
    if (slot == SLOT_MATMUL) {
        multiply(&call, task, buffers);
    } else if (slot == SLOT_CONCATENATE) {
        concatenate(f, task, buffers);
    } else if (slot == SLOT_REDUCE || (slot == SLOT_COPY && !casts)) {
        write_copy(f, &buffers[task->buffers[1]], &views[1], &buffers[task->buffers[0]], views,
                   slot == SLOT_REDUCE ? call.settings->op : NO_FOLD);
    } else if ((is_known = call.count <= MOST_OPERANDS)) {
        for (int i = 0; i < call.count; i++)
            call.places[i] = dense_place_of(f, &buffers[task->buffers[i]], &views[i]);
        if (task->kind == TASK_FIT_SCALAR) check_fit(&call);
        if (casts)
            write_cast(f, &call.places[1], views[1].dtype, call.places, views->dtype, views->count);
        else
            is_known = call_on_dense(&call, slot);
        for (int i = 0; i < call.count; i++) give_back(f, &call.places[i]);
    }
    return is_known || FAIL_FALSE(IVYC_ERROR_UNSUPPORTED, "there is no portable form of %s",
                                  task->op.primitive->name);
}
