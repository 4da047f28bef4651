#include "bench/runner/arrays.h"

#include <stdio.h>
#include <sys/stat.h>

static bool is_folder(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

static ivyc_status path_in(char path[PATH_MAX], const char *folder, const char *name,
                           const char *suffix) {
    if (snprintf(path, PATH_MAX, "%s/%s%s", folder, name, suffix) < PATH_MAX) return IVYC_OK;
    return ivyc_fail(IVYC_ERROR_ARGUMENT, "the path of %s%s is too long", name, suffix);
}

ivyc_status model_path(char path[PATH_MAX], const char *folder, const char *name) {
    if (folder) return path_in(path, folder, name, "");
    return ivyc_fail(IVYC_ERROR_ARGUMENT,
                     "this workload needs --inputs, a folder that holds %s too", name);
}

static ivyc_tensor *load_from_folder(const char *folder, const char *name) {
    char path[PATH_MAX];
    return path_in(path, folder, name, ".npy") == IVYC_OK ? ivyc_load_npy(path) : NULL;
}

ivyc_status load_arrays(const char *path, const char *const *names, ivyc_tensor **arrays,
                        int count) {
    ivyc_archive *archive = NULL;
    if (!is_folder(path) && !(archive = ivyc_open_safetensors(path))) return ivyc_last_status();
    ivyc_status status = IVYC_OK;
    for (int i = 0; i < count && status == IVYC_OK; i++) {
        arrays[i] =
            archive ? ivyc_archive_load(archive, names[i]) : load_from_folder(path, names[i]);
        if (!arrays[i]) status = ivyc_last_status();
    }
    if (archive) ivyc_archive_close(archive);
    return status;
}

ivyc_status save_arrays(const char *path, const char *const *names, ivyc_tensor *const *arrays,
                        int count) {
    if (!is_folder(path)) return ivyc_save_safetensors(path, names, arrays, count);
    ivyc_status status = IVYC_OK;
    for (int i = 0; i < count && status == IVYC_OK; i++) {
        char file[PATH_MAX];
        status = path_in(file, path, names[i], ".npy");
        /* A .npy file cannot hold bfloat16. */
        bool is_narrow = arrays[i] && ivyc_get_dtype(arrays[i]) == IVYC_BFLOAT16;
        if (status == IVYC_OK)
            status =
                ivyc_save_npy(file, is_narrow ? ivyc_cast(arrays[i], IVYC_FLOAT32) : arrays[i]);
    }
    return status;
}
