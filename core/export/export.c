/* ivyc_export: tracing the function, and writing its two files. */
#include "core/compiler/compiled.h"
#include "core/export/interface.h"
#include "core/files/replace.h"
#include "core/graph/simplify.h"

#include <errno.h>
#include <ivyc/export.h>
#include <limits.h>
#include <string.h>

/* Each input is a value of its own, even where the examples are one tensor. One that is a variable
 * stays one while it is traced, so that an assignment to it is seen for what it is. */
static bool trace_for_export(struct trace *trace, ivyc_function f, ivyc_tensor *const *examples) {
    ivyc_tensor **models = SCOPE_NEW(ivyc_tensor *, f.num_inputs);
    for (int i = 0; models && i < f.num_inputs; i++)
        if (!(models[i] = tensor_like(examples[i]))) return false;
    if (!models) return false;
    for (int i = 0; i < f.num_inputs; i++) models[i]->flags = examples[i]->flags & TENSOR_VARIABLE;
    struct input_list list = {.list = models};
    bool traced = id_index_cover(&list.index, models, f.num_inputs) &&
                  trace_function(trace, f.fn, f.user, &list, f.num_outputs) == IVYC_OK;
    for (int i = 0; i < f.num_inputs; i++) models[i]->flags = 0;
    id_index_free(&list.index);
    return traced && simplify(trace);
}

static bool check_effects(const struct trace *trace) {
    for (int i = 0; i < trace->num_variables; i++) {
        const struct traced_variable *entry = &trace->variables[i];
        if (entry->last != entry->first)
            return FAIL_FALSE(IVYC_ERROR_UNSUPPORTED,
                              "an assignment to a variable, as by ivyc_assign, cannot be exported; "
                              "make this one, of shape %s, an input, and its new value an output",
                              SHAPE_TEXT(trace->graph.values[entry->first]));
    }
    for (int n = 0; n < trace->graph.num_nodes; n++)
        if (effects_of(&trace->graph.nodes[n].op) & DRAWS)
            return FAIL_FALSE(IVYC_ERROR_UNSUPPORTED,
                              "a random draw or ivyc_seed cannot be exported; draw the random "
                              "numbers outside the function, and pass them as an input");
    return true;
}

/* Makes each variable a constant, or a plain input if it came as one. */
static bool fix_variables(struct trace *trace) {
    for (int i = 0; i < trace->num_variables; i++)
        if (trace->variables[i].outside &&
            !check_operands(TENSORS(trace->variables[i].variable), 1))
            return false;
    for (int i = 0; i < trace->num_inputs; i++) trace->inputs[i].is_variable = false;
    while (trace->num_variables > 0) {
        const struct traced_variable *entry = &trace->variables[--trace->num_variables];
        if (!entry->outside) continue;
        ivyc_tensor *value = trace->graph.values[entry->first];
        tensor_alias(value, entry->variable);
        value->flags = TENSOR_CONSTANT;
        variable_release(entry->variable);
    }
    return true;
}

struct files {
    struct interface interface;
    struct listing *listing;
    char header[PATH_MAX], source[PATH_MAX];
};

static ivyc_status fill_source(FILE *file, const void *user) {
    const struct files *files = user;
    return status_of(write_c_source(file, &files->interface, files->listing));
}

/* The source is replaced only once the new header is on the disk, waiting to be renamed. So the
 * two change together. */
static ivyc_status fill_header(FILE *file, const void *user) {
    const struct files *files = user;
    write_c_header(file, &files->interface);
    if (fflush(file) != 0 || ferror(file))
        return FAIL(IVYC_ERROR_IO, "cannot write %s: %s", files->header, strerror(errno));
    return replace_file(files->source, false, fill_source, files);
}

static bool name_files(struct files *files, const char *folder) {
    const char *name = files->interface.name;
    if (!folder || !*folder)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the folder is %s; give \".\" for the current one",
                          folder ? "\"\"" : "NULL");
    return (snprintf(files->header, PATH_MAX, "%s/%s.h", folder, name) < PATH_MAX &&
            snprintf(files->source, PATH_MAX, "%s/%s.c", folder, name) < PATH_MAX) ||
           FAIL_FALSE(IVYC_ERROR_IO, "the folder's path is too long");
}

static bool write_files(struct files *files) {
    struct interface *interface = &files->interface;
    struct listing listing;
    files->listing = &listing;
    bool going = listing_begin(&listing);
    listing.is_fast = interface->trace->is_fast;
    going = going && write_program(&listing, interface->trace, NULL, 0, &interface->whole);
    if (going) add_entry(&listing, interface);
    going = going && (!interface->casadi || add_casadi_entries(&listing, interface)) &&
            replace_file(files->header, false, fill_header, files) == IVYC_OK;
    listing_free(&listing);
    files->listing = NULL;
    return going;
}

static bool export(ivyc_compiled *fn, ivyc_tensor *const *examples, const char *folder,
                   const char *name, const ivyc_export_options *given) {
    if (!fn)
        return this_thread.status == IVYC_OK &&
               FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the function is NULL");
    if (this_thread.trace)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "a function cannot be exported inside a compiled "
                                               "function or a transform's callback");
    ivyc_function f = callback_of(fn);
    ivyc_export_options options = ivyc_export_defaults();
    struct files *files = NULL;
    if (!check_operand_list(examples, f.num_inputs, 0) || !check_export_name(name) ||
        !read_options(&options, sizeof options, given) || !(files = SCOPE_NEW(struct files, 1)))
        return false;
    struct trace trace = {.is_fast = has_fast_math(fn)};
    files->interface = (struct interface){.name = name, .trace = &trace, .casadi = options.casadi};
    struct tape *tape = this_thread.tape;
    this_thread.tape = NULL;
    bool done = name_files(files, folder) && trace_for_export(&trace, f, examples) &&
                check_effects(&trace) && fix_variables(&trace) && write_files(files);
    this_thread.tape = tape;
    trace_free(&trace);
    return done;
}

ivyc_status ivyc_export(ivyc_compiled *fn, ivyc_tensor *const *examples, const char *folder,
                        const char *name, const ivyc_export_options *options) {
    return STATUS_CALL0(status_of(export(fn, examples, folder, name, options)));
}
