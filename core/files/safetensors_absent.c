/* Safetensors in a build without Jansson. */
#include "core/files/archive.h"
#include "core/runtime/call.h"

#define UNUSED __attribute__((unused))

static bool refuse(UNUSED ivyc_archive *archive) {
    return FAIL_FALSE(IVYC_ERROR_UNSUPPORTED,
                      "this libivyc was built without Jansson (Debian: libjansson-dev), which "
                      "safetensors files need");
}

const struct archive_format safetensors_format = {.size = sizeof(ivyc_archive), .open = refuse},
                            shard_index_format = {.size = sizeof(ivyc_archive), .open = refuse};

ivyc_status ivyc_save_safetensors(UNUSED const char *path, UNUSED const char *const *names,
                                  UNUSED ivyc_tensor *const *tensors, UNUSED int count) {
    return STATUS_CALL0(status_of(refuse(NULL)));
}
