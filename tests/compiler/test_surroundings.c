/* Compiled functions where the compiler, the cache or the process is not as usual. */
#include "tests/compiler/helpers.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

CALLBACK(squaring) { out[0] = ivyc_mul(in[0], in[0]); }

/* For a callback that gives 1, 4, 9 for 1, 2, 3. */
static void assert_replays(ivyc_fn callback, const char *reason) {
    ivyc_tensor *x = VECTOR(1, 2, 3), *y;
    ivyc_compiled *fn = ivyc_compile_fn(callback, NULL, 1, 1);
    for (int call = 0; call < 2; call++) {
        ASSERT_OK(ivyc_call(fn, &x, &y));
        ASSERT_VALUES(y, 1, 4, 9);
        const char *given = ivyc_compiled_fallback(fn);
        ck_assert_msg(given && strstr(given, reason), "the reason is: %s", given ? given : "none");
    }
    ivyc_compiled_free(fn);
}

TEST(ref_replays) {
    ASSERT_OK(ivyc_set_backend("ref"));
    assert_replays(squaring, "'ref' generates no kernels");
}

TEST(a_missing_compiler_means_replay) {
    setenv("IVYC_CC", scratch_path("absent-cc"), 1);
    use_openblas();
    assert_replays(squaring, "absent-cc");
}

/* Not even root can make a folder inside a file. */
TEST(an_unwritable_cache_means_replay) {
    write_text(scratch_path("file"), "");
    setenv("IVYC_CACHE_DIR", scratch_path("file/cache"), 1);
    use_openblas();
    assert_replays(squaring, "file/cache");
}

CALLBACK(sorting_often) {
    out[0] = ivyc_mul(in[0], in[0]);
    for (int i = 0; i < 4001; i++) out[0] = ivyc_sort(out[0], 0);
}

CALLBACK(negating_often) {
    out[0] = ivyc_mul(in[0], in[0]);
    for (int i = 0; i < 60002; i++) out[0] = ivyc_neg(out[0]);
}

TEST(a_graph_past_the_limits_is_replayed) {
    use_openblas();
    assert_replays(sorting_often, "kernels and calls");
    assert_replays(negating_often, "terms");
}

TEST(a_damaged_cache_entry_is_rebuilt) {
    setenv("IVYC_CACHE_DIR", scratch_path("cache"), 1);
    use_openblas();
    ivyc_tensor *x = VECTOR(1, 2, 3), *y;
    run_once(squaring, x, &y, 1);
    glob_t entries;
    ck_assert_int_eq(glob(scratch_path("cache/*"), 0, NULL, &entries), 0);
    for (size_t i = 0; i < entries.gl_pathc; i++)
        ck_assert_int_eq(truncate(entries.gl_pathv[i], 1000), 0);
    globfree(&entries);
    run_once(squaring, x, &y, 1);
    ASSERT_VALUES(y, 1, 4, 9);
}

TEST(a_child_can_call_after_its_parent_used_threads) {
    setenv("IVYC_NUM_THREADS", "2", 1);
    use_openblas();
    ivyc_tensor *x = counting(IVYC_INTS(1 << 21), IVYC_FLOAT64), *y, *wanted = ivyc_mul(x, x);
    ivyc_compiled *fn = ivyc_compile_fn(squaring, NULL, 1, 1);
    ASSERT_RUNS(fn, &x, &y);
    pid_t child = fork();
    if (child == 0) _exit(ivyc_call(fn, &x, &y) != IVYC_OK || bits_problem(y, wanted));
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    ASSERT_RUNS(fn, &x, &y);
    ASSERT_SAME_BITS(y, wanted);
    ivyc_compiled_free(fn);
}
