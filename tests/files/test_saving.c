/* What holds for a save in any format. */
#include "tests/files/samples.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct format {
    ivyc_status (*save)(const char *path, const ivyc_tensor *x);
    ivyc_tensor *(*load)(const char *path);
};

#ifdef HAVE_JANSSON
static ivyc_status save_safetensors(const char *path, const ivyc_tensor *x) {
    return ivyc_save_safetensors(path, (const char *[]){"x"}, (ivyc_tensor *[]){(ivyc_tensor *)x},
                                 1);
}

static ivyc_tensor *load_safetensors(const char *path) { return ivyc_load_safetensors(path, "x"); }
#endif

#ifdef HAVE_LIBZIP
static ivyc_status save_npz(const char *path, const ivyc_tensor *x) {
    return ivyc_save_npz(path, (const char *[]){"x"}, (ivyc_tensor *[]){(ivyc_tensor *)x}, 1);
}

static ivyc_status save_npz_compressed(const char *path, const ivyc_tensor *x) {
    return ivyc_save_npz_compressed(path, (const char *[]){"x"},
                                    (ivyc_tensor *[]){(ivyc_tensor *)x}, 1);
}

static ivyc_tensor *load_npz(const char *path) { return ivyc_load_npz(path, "x"); }
#endif

static const struct format formats[] = {
    {ivyc_save_npy, ivyc_load_npy},
#ifdef HAVE_JANSSON
    {save_safetensors, load_safetensors},
#endif
#ifdef HAVE_LIBZIP
    {save_npz, load_npz},
    {save_npz_compressed, load_npz},
#endif
};

static int files_in_scratch_folder(void) {
    DIR *folder = opendir(scratch_path(""));
    ck_assert_ptr_nonnull(folder);
    int entries = 0;
    while (readdir(folder)) entries++;
    closedir(folder);
    return entries - 2;
}

/* Saves in a child whose files cannot pass 256 bytes, and gives its wait status. */
static int save_past_limit(const struct format *format, const char *path, int64_t length,
                           void (*at_limit)(int)) {
    ivyc_tensor *x = counting(IVYC_INTS(length), IVYC_FLOAT32);
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        (void)signal(SIGXFSZ, at_limit);
        (void)setrlimit(RLIMIT_FSIZE, &(struct rlimit){256, 256});
        ivyc_status status = format->save(path, x);
        _exit(error_problem(status != IVYC_OK, IVYC_ERROR_IO, "old: File too large") != NULL);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return status;
}

BACKEND_LOOP_TEST(a_failed_save_leaves_the_old_file, COUNT(formats)) {
    if (is_on_gpu()) return; /* a forked child cannot read from one */
    const char *path = scratch_path("old");
    ASSERT_OK(formats[row].save(path, VECTOR(1, 2)));
    /* The first fits in the stream's buffer, so it fails only at the flush. */
    ck_assert_int_eq(save_past_limit(&formats[row], path, 100, SIG_IGN), 0);
    ck_assert_int_eq(save_past_limit(&formats[row], path, 10000, SIG_IGN), 0);
    ASSERT_VALUES(formats[row].load(path), 1, 2);
    ck_assert_int_eq(files_in_scratch_folder(), 1);
}

static void die(int signal_number) {
    (void)signal_number;
    (void)raise(SIGKILL);
}

LOOP_TEST(a_killed_save_leaves_the_old_file, COUNT(formats)) {
    const char *path = scratch_path("old");
    ASSERT_OK(formats[row].save(path, VECTOR(1, 2)));
    int status = save_past_limit(&formats[row], path, 10000, die);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    ASSERT_VALUES(formats[row].load(path), 1, 2);
    ASSERT_OK(formats[row].save(path, VECTOR(3)));
    ASSERT_VALUES(formats[row].load(path), 3);
}

static ivyc_status save_input(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    const struct format *format = user;
    outputs[0] = inputs[0];
    return format->save(scratch_path("traced"), inputs[0]);
}

LOOP_TEST(a_traced_value_is_refused, COUNT(formats)) {
    struct format format = formats[row];
    ivyc_tensor *output;
    ASSERT_FAILS(call_compiled(save_input, &format, VECTOR(1), &output), IVYC_ERROR_ARGUMENT,
                 "a traced value cannot be read");
    ck_assert_int_eq(files_in_scratch_folder(), 0);
}
