/* A check's arguments on one backend, and the three forms in which its function is called. */
#ifndef TOOLS_VERIFY_RUN_H
#define TOOLS_VERIFY_RUN_H

#include "tools/verify/check.h"

enum { MOST_TENSORS = 64, MOST_AXES = 16 };

/* Its results belong to the scope around it. */
struct check_run {
    const struct check *check;
    const char *backend;
    struct arguments arguments;
    int num_tensors;
    bool is_variable[MOST_TENSORS];
    bool has_no_gradient;

    ivyc_tensor *results[MOST_TENSORS], *final_arguments[MOST_TENSORS];
    int num_results;
};

static inline bool is_scalar(const ivyc_tensor *x) { return *ivyc_get_backend(x) == '\0'; }

/* Only a variable accepts an assignment, and this one changes nothing. */
static inline bool is_variable(ivyc_tensor *x) { return ivyc_assign(x, x) == IVYC_OK; }

/* Moves the thread to the run's backend. The arguments must be freed even after a failure. */
ivyc_status build_arguments(struct check_run *run);

/* Each of these seeds the thread, and fills the results. */
ivyc_status run_eagerly(struct check_run *run);
ivyc_status run_gradients(struct check_run *run);
ivyc_status run_compiled(struct check_run *run, int num_results, int calls);

/* Lists the arguments that are a compiled function's inputs, and gives how many. */
int list_inputs(const struct check_run *run, ivyc_tensor **inputs);

struct traced_results {
    int count;
    struct traced_result {
        ivyc_dtype dtype;
        int rank;
        int64_t shape[MOST_AXES];
    } list[MOST_TENSORS];
};

/* Exports the function, or for that form its gradients, unless the run turns out to have none. */
ivyc_status export_function(struct check_run *run, const char *folder, const char *name,
                            struct traced_results *results);

#endif
