/* Entering the stand-in, counting its calls, and reporting a misuse. */
#include "tests/standin/standin.h"

#include <pthread.h>
#include <stdio.h>

enum { MOST_FUNCTIONS = 128 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct tally {
    const char *function;
    long calls;
} tallies[MOST_FUNCTIONS];
const char *current_call;

int begin_call(const char *function) {
    pthread_mutex_lock(&lock);
    struct tally *tally = tallies;
    while (tally->function && tally->function != function) tally++;
    tally->function = current_call = function;
    tally->calls++;
    return 0;
}

void end_call(int *entered) {
    (void)entered;
    pthread_mutex_unlock(&lock);
}

long standin_calls(const char *text) {
    ENTER();
    long calls = 0;
    for (const struct tally *tally = tallies; tally->function; tally++)
        if (strstr(tally->function, text)) calls += tally->calls;
    return calls;
}

void misuse(const char *why) {
    (void)fprintf(stderr, "stand-in: misuse of %s: %s\n", current_call, why);
    abort();
}

void *zeroed(size_t bytes) {
    void *memory = calloc(bytes + 1, 1);
    if (!memory) abort();
    return memory;
}

void *duplicate(const void *from, size_t bytes) { return memcpy(zeroed(bytes), from, bytes); }
