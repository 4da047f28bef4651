/* Everything that the library keeps for each thread. */
#ifndef CORE_THREAD_H
#define CORE_THREAD_H

#include <ivyc/ivyc.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

enum { SMALL_CLASSES = 7, CHECKED_SCOPES = 32, THREAD_CACHE_BYTES = 1 << 20 };

/* Whose work a primitive is. The first two are only for IVYC_CHECK_NAN. */
struct blame {
    const char *function;
    bool is_gradient;
    bool drops_zeros; /* it is part of a transform's derivative, so its constant zeros may be
                         dropped */
};

/* What IVYC_CHECK_NAN has seen during the outermost call. */
struct nans {
    struct blame origin; /* of the first NaN; its function is NULL if there was none */
    bool overflowed;
};

/* Keep this small: it must fit the static TLS that glibc spares for a dlopened library. */
struct thread {
    struct tape *tape;   /* the innermost gradient being recorded */
    struct trace *trace; /* the function being traced */
    struct timer *timer; /* set while the with-time variant is on */

    ivyc_tensor *newest_owned; /* the end of the list of handles that scopes own */
    int scope_depth;
    int scope_floor;       /* scopes up to this depth are outside the running callback */
    int scope_around_call; /* the depth at which the call that runs the callback was made */
    uint16_t scope_serials[CHECKED_SCOPES]; /* how many scopes each depth has had */
    int call_depth;
    uint64_t roundings; /* an enum rounding for each open call, the innermost in the lowest bits */
    int open_graphs;    /* tapes and traces, with those that a trace hides */
    const char *function; /* the public function that errors are reported under */

    const struct runner *runner; /* of the compiled function whose loops are running */
    const char *no_assignments;  /* names the callback that may not assign, or is NULL */
    bool runs_callbacks;         /* loops and branches do, under ivyc_compiled_set_eager */
    struct blame blame;          /* set while a node is replayed or differentiated */
    struct nans nans;

    struct storage *weights; /* of the running slot, if they outlast the call; see kept_forms.h */

    uint64_t next_id;
    ivyc_tensor *spare_handles;
    struct storage *spare_storage[SMALL_CLASSES];
    size_t cache_room; /* bytes that the spare lists may still take; 0 when they are off */
    bool registered;

    struct backend *backend; /* ivyc_set_backend's choice, or NULL for the default */
    bool prefers_float64;    /* ivyc_set_default_float's choice */
    bool has_stream;
    ivyc_random_state stream;

    ivyc_status status;
    unsigned failures, vendor_refusals;
    char *message;
};

extern _Thread_local struct thread this_thread __attribute__((tls_model("initial-exec")));

/* The type of a real result whose operands include no float tensor. */
static inline ivyc_dtype default_float(void) {
    return this_thread.prefers_float64 ? IVYC_FLOAT64 : IVYC_FLOAT32;
}

/* The environment's switches, read when the library loads. */
struct switches {
    bool debug;     /* IVYC_DEBUG */
    bool strict;    /* IVYC_STRICT */
    bool stricter;  /* IVYC_STRICT=2 */
    bool check_nan; /* IVYC_CHECK_NAN */
    bool pooling;   /* off under IVYC_DEBUG and sanitizers, which reuse would blind */
};
extern struct switches switches;

/* Arranges for the thread's memory to be freed when it exits, and turns its spare lists on. */
void thread_register(void);

/* Takes a fresh block of ids for this thread. */
void thread_refill_ids(void);

enum { ID_BLOCK = 1 << 16 };

/* A number that no other value in the process has had. */
static inline uint64_t new_value_id(void) {
    if (UNLIKELY(this_thread.next_id % ID_BLOCK == 0)) thread_refill_ids();
    return this_thread.next_id++;
}

#endif
