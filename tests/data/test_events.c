/* TensorBoard logs. The expected bytes are TensorBoard's own, from make_fixture.py. */
#include "tests/support.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#ifndef FIXTURE
#define FIXTURE "tests/data/scalars.tfevents"
#endif

enum { MOST_BYTES = 4096 };

/* Takes the place of libc's for libivyc too, and stops the clock at the fixture's time. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) int timespec_get(struct timespec *now, int base) {
    *now = (struct timespec){.tv_sec = 1700000000, .tv_nsec = 250000000};
    return base;
}

struct contents {
    size_t size;
    unsigned char bytes[MOST_BYTES];
};

static struct contents only_file(const char *pattern) {
    glob_t found;
    ck_assert_int_eq(glob(pattern, 0, NULL, &found), 0);
    ck_assert_uint_eq(found.gl_pathc, 1);
    FILE *file = fopen(found.gl_pathv[0], "rb");
    ck_assert_ptr_nonnull(file);
    struct contents contents;
    contents.size = fread(contents.bytes, 1, MOST_BYTES, file);
    fclose(file);
    globfree(&found);
    return contents;
}

static const char *tag_of_length(size_t length) {
    static char tag[MOST_BYTES];
    memset(tag, 'x', length);
    tag[length] = '\0';
    return tag;
}

static void finish_and_compare(ivyc_events *events, const char *pattern) {
    ASSERT_OK(ivyc_events_scalar(events, "loss", 0, 2.5));
    ASSERT_OK(ivyc_events_scalar(events, "loss", 127, 0.1));
    ASSERT_OK(ivyc_events_scalar(events, "train/loss", 128, 0));
    ASSERT_OK(ivyc_events_scalar(events, "θ ≈ 😀", INT64_C(1) << 40, -INFINITY));
    ASSERT_OK(ivyc_events_scalar(events, tag_of_length(121), -1, 1e-40));
    ASSERT_OK(ivyc_events_scalar(events, tag_of_length(1024), INT64_MIN, 3));
    /* Read before closing, since nothing may wait in a buffer. */
    struct contents written = only_file(scratch_path(pattern)), expected = only_file(FIXTURE);
    ck_assert_uint_eq(written.size, expected.size);
    ck_assert_mem_eq(written.bytes, expected.bytes, expected.size);
    ivyc_events_close(events);
}

TEST(the_bytes_are_tensorboards) {
    finish_and_compare(ivyc_open_events(scratch_path("new/run/")), "new/run/events.out.tfevents.*");
}

TEST(logs_in_one_folder_have_files_of_their_own) {
    for (int i = 0; i < 2; i++) ivyc_events_close(ivyc_open_events(scratch_path("run")));
    glob_t found;
    ck_assert_int_eq(glob(scratch_path("run/events.out.*"), 0, NULL, &found), 0);
    ck_assert_uint_eq(found.gl_pathc, 2);
    globfree(&found);
}

TEST(a_bad_tag_writes_nothing) {
    static const char *const broken[] = {"\x80",
                                         "a\xC3",
                                         "\xC0\xAF",
                                         "\xE0\x80\xAF",
                                         "\xED\xA0\x80",
                                         "\xF4\x90\x80\x80",
                                         "\xF8\x90\x80\x80"};
    ivyc_events *events = ivyc_open_events(scratch_path("run"));
    for (int i = 0; i < COUNT(broken); i++)
        ASSERT_FAILS(ivyc_events_scalar(events, broken[i], 0, 1), IVYC_ERROR_ARGUMENT, "not UTF-8");
    ASSERT_FAILS(ivyc_events_scalar(events, NULL, 0, 1), IVYC_ERROR_ARGUMENT, "the tag is NULL");
    ASSERT_FAILS(ivyc_events_scalar(events, "", 0, 1), IVYC_ERROR_ARGUMENT, "has 0 bytes");
    ASSERT_FAILS(ivyc_events_scalar(events, tag_of_length(1025), 0, 1), IVYC_ERROR_ARGUMENT,
                 "has 1025 bytes");
    finish_and_compare(events, "run/*");
}

TEST(a_full_disk_leaves_no_part_of_a_record) {
    ivyc_events *events = ivyc_open_events(scratch_path("run"));
    struct rlimit usual;
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    /* Check's own messages go to a file, so there is no assertion under the limit. */
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){50, usual.rlim_max});
    ivyc_status status = ivyc_events_scalar(events, "loss", 1, 1);
    setrlimit(RLIMIT_FSIZE, &usual);
    ck_assert_int_eq(status, IVYC_ERROR_IO);
    ASSERT_ERROR(IVYC_ERROR_IO, "events_scalar: cannot write");
    finish_and_compare(events, "run/*");
}

TEST(a_folder_that_cannot_be_made_is_reported_once) {
    write_text(scratch_path("file"), "");
    ASSERT_NULL(ivyc_open_events(NULL), IVYC_ERROR_ARGUMENT, "the folder is NULL");
    ASSERT_NULL(ivyc_open_events(""), IVYC_ERROR_ARGUMENT, "empty");
    ASSERT_NULL(ivyc_open_events(scratch_path("file/run")), IVYC_ERROR_IO, "cannot make");
    ASSERT_FAILS(ivyc_events_scalar(ivyc_open_events(scratch_path("file")), "loss", 0, 1),
                 IVYC_ERROR_IO, "open_events: cannot write in");
    ASSERT_FAILS(ivyc_events_scalar(NULL, "loss", 0, 1), IVYC_ERROR_ARGUMENT, "the log is NULL");
    ivyc_events_close(NULL);
}

static ivyc_status log_inside(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    outputs[0] = inputs[0];
    return ivyc_events_scalar(user, "loss", 0, 1);
}

TEST(a_compiled_function_cannot_log) {
    ivyc_events *events = ivyc_open_events(scratch_path("run"));
    ivyc_compiled *fn = ivyc_compile_fn(log_inside, events, 1, 1);
    ivyc_tensor *x = VECTOR(1);
    ASSERT_FAILS(ivyc_call(fn, &x, &x), IVYC_ERROR_ARGUMENT, "log it outside");
    ivyc_compiled_free(fn);
    ivyc_events_close(events);
}
