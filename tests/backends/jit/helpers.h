/* What the suites for backends/jit share. Texts last until the test ends. */
#ifndef TESTS_JIT_HELPERS_H
#define TESTS_JIT_HELPERS_H

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/jit/jit.h"
#include "tests/support.h"

enum { OTHER_USER = 54321, NO_ANSWER = -1 };

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NOTHING ((const char *const[]){NULL})
#define RETURNING(expression) "int answer(void) { return " #expression "; }"
#define MUST(call) ck_assert_msg((call) == 0, "%s failed", #call)

/* Why the last load in this thread failed. */
extern _Thread_local char reason[JIT_REASON_BYTES];
#define ASSERT_REASON(text) ck_assert_msg(strstr(reason, text), "the reason is: %s", reason)
#define ASSERT_ANSWER(source, expected)                                                            \
    ck_assert_msg(answer_of(source, NOTHING, NOTHING) == (expected), "wrong answer: %s", reason)
#define ASSERT_REFUSED(source, text)                                                               \
    do {                                                                                           \
        ASSERT_ANSWER(source, NO_ANSWER);                                                          \
        ASSERT_REASON(text);                                                                       \
    } while (0)

/* Points IVYC_CACHE_DIR at a folder that does not exist yet, and IVYC_CC at a script that counts
 * its runs and then runs cc. Both paths hold spaces and quotes. Gives the cache's path. */
const char *start_afresh(void);

/* Replaces what that script does after counting. It finds a file to write to in $NOTES. */
void set_compiler_script(const char *commands);
const char *compiler_script_path(void);
int compiler_runs(void);

/* What the object's answer() returns, or NO_ANSWER. answer_of loads it and unloads it again. */
int call_answer(void *handle);
int answer_of(const char *source, const char *const *flags, const char *const *libraries);

/* The number of items in the cache, of any kind, and the path of one in the order of their names.
 */
int count_cached(void);
const char *cached_path(int index);
const char *in_cache(const char *name);

bool exists(const char *path);
struct stat facts_of(const char *path);
void set_age(const char *path, int seconds);

/* Says that the test is skipped, if the condition holds. */
bool skipped(bool condition, const char *need);

#endif
