#include "core/runtime/thread.h"

#include "core/runtime/tensor.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED true
#elif defined(__has_feature)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED false
#endif

_Thread_local struct thread this_thread;
struct switches switches;

static pthread_key_t exit_key;
static bool has_exit_key;

static void clean_up_thread(void *unused) {
    (void)unused;
    scope_close(1);
    handles_trim();
    storage_trim_thread();
    free(this_thread.message);
    this_thread = (struct thread){0};
}

static bool switched_on(const char *variable) {
    const char *value = secure_getenv(variable);
    return value && *value && strcmp(value, "0") != 0;
}

/* Before the other constructors, which may record an error. */
__attribute__((constructor(101))) static void start_library(void) {
    switches.debug = switched_on("IVYC_DEBUG");
    switches.strict = switched_on("IVYC_STRICT");
    const char *strictness = secure_getenv("IVYC_STRICT");
    switches.stricter = strictness && strcmp(strictness, "2") == 0;
    switches.check_nan = switched_on("IVYC_CHECK_NAN");
    switches.pooling = !SANITIZED && !switches.debug;
    has_exit_key = pthread_key_create(&exit_key, clean_up_thread) == 0;
}

void thread_register(void) {
    if (this_thread.registered || !has_exit_key) return;
    if (pthread_setspecific(exit_key, &this_thread) != 0) return;
    this_thread.registered = true;
    if (switches.pooling) this_thread.cache_room = THREAD_CACHE_BYTES;
}

void thread_refill_ids(void) {
    static atomic_uint_fast64_t next_block;
    thread_register();
    this_thread.next_id = atomic_fetch_add(&next_block, ID_BLOCK) + 1;
}
