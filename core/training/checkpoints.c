/* Saving collections, restoring them all or not at all, and making one from a file. */
#include "core/functions/host.h"
#include "core/functions/operands.h"
#include "core/graph/variable.h"
#include "core/training/params.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char stream_name[] = "random.state";
enum { STREAM_WORDS = sizeof(ivyc_random_state) / sizeof(int64_t) };

/* The variables of several collections, with room for one more. */
struct entries {
    const char **names;
    ivyc_tensor **variables, **values;
    int count;
};

static bool check_outside_trace(void) {
    return !this_thread.trace ||
           FAIL_FALSE(IVYC_ERROR_ARGUMENT, "a compiled function cannot save or load variables");
}

static bool check_collections(const ivyc_params *const *collections, int count, int *total) {
    if (!check_outside_trace()) return false;
    if (count < 0 || (count > 0 && !collections))
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the list of %d collections is not usable", count);
    for (int i = 0; i < count; i++) {
        if (!check_whole(collections[i])) return false;
        if (__builtin_add_overflow(*total, collections[i]->count, total) || *total == INT_MAX)
            return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "there are too many variables");
    }
    return true;
}

static bool check_distinct(const char *const *names, int count) {
    struct text_set seen = {0};
    bool distinct = true;
    for (int i = 0; i < count && distinct; i++)
        distinct = text_set_find(&seen, names[i])
                       ? FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                                    "two collections have a variable named '%s'", names[i])
                       : text_set_add(&seen, names[i]);
    text_set_free(&seen, NULL);
    return distinct;
}

/* Free the names even on failure; the other lists go with them. */
static bool list_entries(struct entries *entries, const ivyc_params *const *collections,
                         int count) {
    int total = 0;
    if (!check_collections(collections, count, &total) ||
        !(entries->names = allocate_items(3 * ((size_t)total + 1), sizeof(void *))))
        return false;
    entries->variables = (ivyc_tensor **)entries->names + total + 1;
    entries->values = entries->variables + total + 1;
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < collections[i]->count; j++) {
            entries->names[entries->count] = collections[i]->names[j];
            entries->variables[entries->count++] = collections[i]->variables[j];
        }
    }
    return check_distinct(entries->names, entries->count) &&
           check_operands(as_operands(entries->variables), entries->count);
}

static bool add_stream(struct entries *entries) {
    ivyc_random_state state;
    struct backend *backend = reference_backend();
    if (!backend || ivyc_get_random_state(&state) != IVYC_OK) return false;
    entries->names[entries->count] = stream_name;
    entries->variables[entries->count] =
        from_host(backend, IVYC_INT64, IVYC_INTS(STREAM_WORDS), &state);
    return entries->variables[entries->count++] != NULL;
}

static ivyc_status save(const char *path, const ivyc_params *const *collections, int count,
                        bool with_stream) {
    struct entries entries = {0};
    ivyc_status status =
        list_entries(&entries, collections, count) && (!with_stream || add_stream(&entries))
            ? ivyc_save_safetensors(path, entries.names, entries.variables, entries.count)
            : failure();
    free(entries.names);
    return status;
}

ivyc_status ivyc_params_save(const ivyc_params *params, const char *path) {
    return STATUS_CALL0(save(path, &params, 1, false));
}

ivyc_status ivyc_save_checkpoint(const char *path, ivyc_params *const *collections, int count) {
    return STATUS_CALL0(save(path, (const ivyc_params *const *)collections, count, true));
}

/* The file's tensor, fit to be assigned to the model. */
static ivyc_tensor *load_like(const ivyc_archive *archive, const char *path, const char *name,
                              const ivyc_tensor *model) {
    if (!model) return NULL;
    struct backend *chosen = this_thread.backend;
    this_thread.backend = model->backend;
    const ivyc_tensor *x = ivyc_archive_load(archive, name);
    this_thread.backend = chosen;
    if (!x) return NULL;
    if (!same_ints(shape_of(x), shape_of(model)))
        return FAIL_NULL(IVYC_ERROR_SHAPE, "%s: '%s' has shape %s, and the variable has shape %s",
                         path, name, SHAPE_TEXT(x), SHAPE_TEXT(model));
    if (dtype_of(x) != dtype_of(model) && !(is_float(dtype_of(x)) && is_float(dtype_of(model))))
        return FAIL_NULL(IVYC_ERROR_DTYPE, "%s: '%s' is %s, and the variable is %s", path, name,
                         DTYPE_TEXT(x), DTYPE_TEXT(model));
    return (ivyc_tensor *)cast_to(x, dtype_of(model));
}

static bool load_stream(const ivyc_archive *archive, const char *path, ivyc_random_state *state) {
    struct backend *backend = reference_backend();
    const ivyc_tensor *model =
                          backend ? tensor_new(backend, IVYC_INT64, IVYC_INTS(STREAM_WORDS)) : NULL,
                      *x = load_like(archive, path, stream_name, model);
    return x && read_to_host(x, state) == IVYC_OK;
}

static ivyc_status load(const char *path, ivyc_params *const *collections, int count,
                        bool with_stream) {
    struct entries entries = {0};
    ivyc_random_state state;
    ivyc_archive *archive = list_entries(&entries, (const ivyc_params *const *)collections, count)
                                ? ivyc_open_archive(path)
                                : NULL;
    bool loaded = archive != NULL;
    for (int i = 0; i < entries.count && loaded; i++)
        loaded =
            (entries.values[i] = load_like(archive, path, entries.names[i], entries.variables[i]));
    loaded = loaded && (!with_stream || load_stream(archive, path, &state));
    ivyc_status status =
        loaded ? assign_all(entries.variables, entries.values, entries.count) : failure();
    if (loaded && status == IVYC_OK && with_stream) ivyc_set_random_state(state);
    ivyc_archive_close(archive);
    free(entries.names);
    return status;
}

ivyc_status ivyc_params_load(ivyc_params *params, const char *path) {
    return STATUS_CALL0(load(path, &params, 1, false));
}

ivyc_status ivyc_load_checkpoint(const char *path, ivyc_params *const *collections, int count) {
    return STATUS_CALL0(load(path, collections, count, true));
}

static ivyc_params *from_archive(const ivyc_archive *archive) {
    ivyc_params *params = archive ? ivyc_params_new() : NULL;
    for (int i = 0; params && i < ivyc_archive_count(archive); i++) {
        const char *name = ivyc_archive_name(archive, i);
        ivyc_tensor *x = ivyc_archive_load(archive, name);
        if (!ivyc_params_add(params, name, x)) {
            ivyc_params_free(params);
            return NULL;
        }
        /* A variable copies a column-major array, and only one such pair should exist at once. */
        ivyc_free(x);
    }
    return params;
}

ivyc_params *ivyc_params_from_file(const char *path) {
    call_begin(__func__);
    ivyc_archive *archive = check_outside_trace() ? ivyc_open_archive(path) : NULL;
    ivyc_params *params = from_archive(archive);
    ivyc_archive_close(archive);
    call_end(IVYC_OK);
    return params;
}
