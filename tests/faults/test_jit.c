/* Writing source, running the compiler and filling the cache, short of memory. */
#include "backends/jit/text.h"
#include "tests/backends/jit/helpers.h"
#include "tests/faults/sweep.h"

#include <ftw.h>
#include <stdio.h>

static const char source[] = RETURNING(42);
static const char *cache;

/* The real compiler runs once, and its object is copied after that. */
static const char remembering_compiler[] =
    "if [ -f \"$NOTES\" ]; then exec cp \"$NOTES\" kernel.so; fi\n"
    "cc \"$@\" && cp kernel.so \"$NOTES\"\n";

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static void empty_the_cache(void *user) {
    (void)user;
    (void)nftw(cache, remove_entry, 4, FTW_DEPTH);
}

static ivyc_status load(void *answer) {
    void *handle = jit_load(source, NOTHING, NOTHING, reason);
    if (!handle) return ivyc_fail(IVYC_ERROR_BACKEND, "%s", reason);
    *(void **)answer = handle;
    return IVYC_OK;
}

static void observe(void *handle, bool acted) {
    if (!acted) return;
    ck_assert_int_eq(call_answer(*(void **)handle), 42);
    jit_unload(*(void **)handle);
}

TEST(a_cold_compile_survives) {
    test_backend = "ref";
    void *handle;
    use_backend(UNPOOLED);
    cache = start_afresh();
    set_compiler_script(remembering_compiler);
    ASSERT_SURVIVES("a cold compile", empty_the_cache, load, observe, .user = &handle,
                    .also_for_memory = IVYC_ERROR_BACKEND, .uses_system = true);
    ck_assert_int_eq(count_cached(), 1);
}

enum { LINES = 5000, LINE_BYTES = 8 };

static ivyc_status write_lines(void *text) {
    size_t length;
    FILE *out = open_text(text, &length);
    for (int i = 0; out && i < LINES; i++) (void)fprintf(out, "%*d\n", LINE_BYTES - 1, i);
    return out && finish_text(out, text) ? IVYC_OK : ivyc_fail(IVYC_ERROR_MEMORY, "out of memory");
}

static void check_lines(void *text, bool acted) {
    if (!acted) return;
    ck_assert_int_eq(strlen(*(char **)text), (size_t)LINES * LINE_BYTES);
    see_bytes(*(char **)text, (size_t)LINES * LINE_BYTES);
    free(*(char **)text);
}

TEST(a_long_text_is_whole_or_absent) {
    char *text;
    test_backend = "ref";
    use_backend(UNPOOLED);
    ASSERT_SURVIVES("a long text", .act = write_lines, .observe = check_lines, .user = &text);
}
