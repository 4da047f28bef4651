/* Loading, saving and logging, short of memory. */
#include "tests/faults/sweep.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Each outgrows a buffer of Jansson's, the second just as its closing quote is read. */
static const char *const names[] = {
    "a name that is longer than sixty-four bytes, and has a \"quote\" in it", "fourteen.bytes"};

static struct {
    const char *folder, *path;
    ivyc_tensor *tensors[2], *loaded;
    ivyc_params *params;
} files;

static void make_tensors(void *user) {
    (void)user;
    files.tensors[0] = ivyc_transpose(counting(IVYC_INTS(12, 13), IVYC_FLOAT32), IVYC_ALL_AXES);
    files.tensors[1] = VECTOR_OF(IVYC_BOOL, 1, 0, 1);
    files.loaded = NULL;
    files.params = ivyc_params_new();
    for (int i = 0; i < COUNT(names); i++)
        ASSERT_FINE(ivyc_params_add(files.params, names[i], files.tensors[i]) ? NULL
                                                                              : ivyc_last_error());
}

static void make_old_file(void *user) {
    make_tensors(user);
    write_text(files.path, "the old contents");
}

static void make_other_values(void *user) {
    make_tensors(user);
    for (int i = 0; i < COUNT(names); i++)
        ASSERT_OK(
            ivyc_assign(ivyc_params_list(files.params)[i], ivyc_zeros_like(files.tensors[i])));
}

static int see_file(const char *path, const struct stat *facts, int kind) {
    if (kind != FTW_F) return 0;
    char bytes[4096];
    FILE *file = fopen(path, "rb");
    if (!file || facts->st_size > (off_t)sizeof bytes) return -1;
    see_bytes(bytes, fread(bytes, 1, sizeof bytes, file));
    return fclose(file);
}

/* Every file in the folder counts, so a stray temporary one is seen. */
static void observe(void *user, bool acted) {
    (void)user;
    ck_assert_int_eq(ftw(files.folder, see_file, 4), 0);
    see_params(files.params);
    if (acted) see(files.loaded);
}

static void tidy(void *user) {
    (void)user;
    ivyc_params_free(files.params);
}

#define ACTION(name, expression)                                                                   \
    static ivyc_status name(void *user) {                                                          \
        (void)user;                                                                                \
        return expression;                                                                         \
    }
#define LOADING(name, call) ACTION(name, (files.loaded = (call)) ? IVYC_OK : ivyc_last_status())

ACTION(save_npy, ivyc_save_npy(files.path, files.tensors[0]))
LOADING(load_npy, ivyc_load_npy(files.path))
#ifdef HAVE_JANSSON
ACTION(save_safetensors, ivyc_save_safetensors(files.path, names, files.tensors, 2))
LOADING(load_safetensors, ivyc_load_safetensors(files.path, names[0]))
ACTION(save_checkpoint, ivyc_save_checkpoint(files.path, &files.params, 1))
ACTION(load_checkpoint, ivyc_load_checkpoint(files.path, &files.params, 1))

/* It gives the first tensor by way of a collection. */
static ivyc_tensor *from_whole_file(const char *path) {
    ivyc_params *params = ivyc_params_from_file(path);
    ivyc_tensor *x = params ? ivyc_stop_gradient(ivyc_params_get(params, names[0])) : NULL;
    ivyc_params_free(params);
    return x;
}
LOADING(load_whole_file, from_whole_file(files.path))
#endif
#ifdef HAVE_LIBZIP
ACTION(save_npz, ivyc_save_npz(files.path, names, files.tensors, 2))
ACTION(save_npz_compressed, ivyc_save_npz_compressed(files.path, names, files.tensors, 2))
LOADING(load_npz, ivyc_load_npz(files.path, names[0]))
#endif

static const struct {
    const char *name;
    ivyc_status (*save)(void *user), (*load)(void *user);
} formats[] = {
    {".npy", save_npy, load_npy},
#ifdef HAVE_JANSSON
    {"safetensors", save_safetensors, load_safetensors},
    {"a checkpoint", save_checkpoint, load_checkpoint},
#endif
#ifdef HAVE_LIBZIP
    {".npz", save_npz, load_npz},
    {"a compressed .npz", save_npz_compressed, load_npz},
#endif
};

static void start(void) {
    /* libzip converts dates. With no TZ, glibc replaces a block of its own at each conversion. */
    ck_assert_int_eq(setenv("TZ", "UTC0", 1), 0);
    use_backend(UNPOOLED);
    files.folder = scratch_path("");
    files.path = scratch_path("file");
}

SWEEP_TEST(saving_survives, COUNT(formats)) {
    start();
    ASSERT_SURVIVES(formats[row].name, make_old_file, formats[row].save, observe, tidy,
                    .also_for_memory = IVYC_ERROR_IO, .uses_system = true);
}

SWEEP_TEST(loading_survives, COUNT(formats)) {
    start();
    make_tensors(NULL);
    ASSERT_OK(formats[row].save(NULL));
    tidy(NULL);
    ASSERT_SURVIVES(formats[row].name, make_other_values, formats[row].load, observe, tidy,
                    .also_for_memory = IVYC_ERROR_IO, .uses_system = true);
}

#ifdef HAVE_JANSSON
SWEEP_TEST(making_a_collection_of_a_sharded_model_survives, 1) {
    start();
    make_tensors(NULL);
    ASSERT_OK(save_safetensors(NULL));
    tidy(NULL);
    write_text(
        files.path = scratch_path("index.json"),
        "{\"metadata\": {\"total_size\": 627}, \"weight_map\": {\"fourteen.bytes\": \"file\", "
        "\"a name that is longer than sixty-four bytes, and has a \\\"quote\\\" in it\": "
        "\"file\"}}");
    ASSERT_SURVIVES("shards", make_tensors, load_whole_file, observe, tidy,
                    .also_for_memory = IVYC_ERROR_IO, .uses_system = true);
}
#endif

static char printed[2048];

static void open_stream(void *stream) {
    make_tensors(NULL);
    memset(printed, 0, sizeof printed);
    ck_assert_ptr_nonnull(*(FILE **)stream = fmemopen(printed, sizeof printed, "w"));
    setbuf(*(FILE **)stream, NULL);
}

static ivyc_status print(void *stream) { return ivyc_fprint(*(FILE **)stream, files.tensors[0]); }

static void see_printed(void *stream, bool acted) {
    (void)stream, (void)acted;
    see_bytes(printed, sizeof printed);
}

static void close_stream(void *stream) {
    ck_assert_int_eq(fclose(*(FILE **)stream), 0);
    tidy(NULL);
}

SWEEP_TEST(printing_survives, 1) {
    FILE *stream;
    start();
    ASSERT_SURVIVES("printing", open_stream, print, see_printed, close_stream, .user = &stream);
}

static ivyc_status log_a_point(void *folder) {
    ivyc_events *events = ivyc_open_events(folder);
    ivyc_status status = ivyc_events_scalar(events, "loss", 1, 0.5);
    ivyc_events_close(events);
    return status;
}

TEST(a_log_for_tensorboard_survives) {
    const char *folder = scratch_path("events");
    ASSERT_SURVIVES("a log", .act = log_a_point, .user = (void *)folder,
                    .also_for_memory = IVYC_ERROR_IO, .uses_system = true);
}
