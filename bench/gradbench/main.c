/* A tool for GradBench. It answers each line of JSON on standard input with one on standard output.
 * See docs/gradbench.md. */
#include "bench/gradbench/evals.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct function {
    const char *module, *name;
    json_t *(*evaluate)(const struct request *request);
} functions[] = {
    {"ba", "objective", ba_objective},     {"ba", "jacobian", ba_jacobian},
    {"gmm", "objective", gmm_objective},   {"gmm", "jacobian", gmm_jacobian},
    {"hello", "square", hello_square},     {"hello", "double", hello_double},
    {"kmeans", "cost", kmeans_cost},       {"kmeans", "dir", kmeans_dir},
    {"llsq", "primal", llsq_primal},       {"llsq", "gradient", llsq_gradient},
    {"lse", "primal", lse_primal},         {"lse", "gradient", lse_gradient},
    {"lstm", "objective", lstm_objective}, {"lstm", "jacobian", lstm_jacobian},
    {"ode", "primal", ode_primal},         {"ode", "gradient", ode_gradient},
    {"particle", "ff", particle_ff},       {"particle", "fr", particle_fr},
    {"particle", "rf", particle_rf},       {"particle", "rr", particle_rr},
};

/* With a NULL name, any function of the module will do. */
static const struct function *find_function(const char *module, const char *name) {
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        const struct function *function = &functions[i];
        if (strcmp(function->module, module) == 0 && (!name || strcmp(function->name, name) == 0))
            return function;
    }
    return NULL;
}

/* The string under a key, or "" if there is none. */
static const char *text_at(const json_t *message, const char *key) {
    const char *text = json_string_value(json_object_get(message, key));
    return text ? text : "";
}

static json_t *failure(json_t *error) {
    return json_pack("{s:b, s:o}", "success", false, "error", error);
}

static json_t *define(const json_t *message) {
    if (find_function(text_at(message, "module"), NULL)) return json_pack("{s:b}", "success", true);
    return failure(json_pack("s++", "there is no module '", text_at(message, "module"), "'"));
}

static json_t *evaluate(const json_t *message) {
    const char *module = text_at(message, "module"), *name = text_at(message, "function");
    const struct function *function = find_function(module, name);
    if (!function)
        return failure(json_pack("s++++", "there is no function '", module, ".", name, "'"));

    struct request request = {json_object_get(message, "input"), json_array()};
    ivyc_clear_error();
    ivyc_scope scope = ivyc_scope_begin();
    json_t *output = function->evaluate(&request);
    ivyc_scope_end(scope);
    if (output)
        return json_pack("{s:b, s:o, s:o}", "success", true, "output", output, "timings",
                         request.timings);
    json_decref(request.timings);
    /* Jansson records no error, and fails here only for want of memory. */
    return failure(json_string(ivyc_last_status() == IVYC_OK ? "no memory" : ivyc_last_error()));
}

/* The response to a message, but for its id. */
static json_t *respond(const json_t *message) {
    const char *kind = text_at(message, "kind");
    if (strcmp(kind, "start") == 0) return json_pack("{s:s}", "tool", "libivyc");
    if (strcmp(kind, "define") == 0) return define(message);
    if (strcmp(kind, "evaluate") == 0) return evaluate(message);
    return json_object();
}

/* Answers one line. If it cannot, it says why on standard error, and returns false. */
static bool answer(const char *line) {
    json_error_t error;
    json_t *message = json_loads(line, 0, &error), *id = json_object_get(message, "id");
    if (!id) {
        fprintf(stderr, "ivyc-gradbench: bad message: %s\n", message ? "it has no id" : error.text);
        json_decref(message);
        return false;
    }
    json_t *response = respond(message);
    bool sent = json_object_set(response, "id", id) == 0 &&
                json_dumpf(response, stdout, JSON_COMPACT) == 0 && putchar('\n') != EOF &&
                fflush(stdout) == 0;
    if (!sent) perror("ivyc-gradbench: cannot send a response");
    json_decref(response);
    json_decref(message);
    return sent;
}

int main(int argc, char **argv) {
    if (argc > 1) {
        fprintf(stderr, "Usage: %s\nIt reads GradBench's messages from standard input.\n", argv[0]);
        return 2;
    }
    ivyc_set_default_float(IVYC_FLOAT64);
    char *line = NULL;
    size_t capacity = 0;
    bool ok = true;
    while (ok && getline(&line, &capacity, stdin) >= 0) ok = answer(line);
    free(line);
    return ok && !ferror(stdin) ? 0 : 1;
}
