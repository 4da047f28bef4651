/* The safetensors functions of a build without Jansson. */
#include "core/runtime/call.h"

#define UNUSED __attribute__((unused))

static ivyc_status refuse(const char *function) {
    call_begin(function);
    return call_end(FAIL(IVYC_ERROR_UNSUPPORTED,
                         "this libivyc was built without Jansson, which safetensors files need"));
}

ivyc_archive *ivyc_open_safetensors(UNUSED const char *path) {
    refuse(__func__);
    return NULL;
}

int ivyc_archive_count(UNUSED const ivyc_archive *archive) {
    refuse(__func__);
    return -1;
}

const char *ivyc_archive_name(UNUSED const ivyc_archive *archive, UNUSED int index) {
    refuse(__func__);
    return NULL;
}

ivyc_tensor *ivyc_archive_load(UNUSED const ivyc_archive *archive, UNUSED const char *name) {
    refuse(__func__);
    return NULL;
}

const char *ivyc_archive_metadata(UNUSED const ivyc_archive *archive, UNUSED const char *key) {
    refuse(__func__);
    return NULL;
}

void ivyc_archive_close(UNUSED ivyc_archive *archive) {}

ivyc_tensor *ivyc_load_safetensors(UNUSED const char *path, UNUSED const char *name) {
    refuse(__func__);
    return NULL;
}

ivyc_status ivyc_save_safetensors(UNUSED const char *path, UNUSED const char *const *names,
                                  UNUSED ivyc_tensor *const *tensors, UNUSED int count) {
    return refuse(__func__);
}
