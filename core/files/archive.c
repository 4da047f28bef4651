/* Archives: files of named tensors, in any format. */
#include "core/files/archive.h"

#include "core/files/signature.h"
#include "core/graph/results.h"
#include "core/runtime/call.h"

#include <stdlib.h>
#include <string.h>

static int by_name(const void *first, const void *second) {
    const struct member *a = first, *b = second;
    return strcmp(a->name, b->name);
}

static bool sort_members(const ivyc_archive *archive) {
    qsort(archive->members, (size_t)archive->count, sizeof *archive->members, by_name);
    for (int i = 1; i < archive->count; i++)
        if (by_name(&archive->members[i - 1], &archive->members[i]) == 0)
            return MALFORMED(archive->input.path, "two tensors are named '%s'",
                             archive->members[i].name);
    return true;
}

const struct member *find_member(const ivyc_archive *archive, const char *name) {
    return bsearch(&(struct member){.name = name}, archive->members, (size_t)archive->count,
                   sizeof *archive->members, by_name);
}

/* Takes over the input. A NULL format, from a failed choice, only closes it. */
static ivyc_archive *open_input(const struct archive_format *format, const struct input *input) {
    size_t path_bytes = strlen(input->path) + 1;
    ivyc_archive *archive = format ? allocate_items(1, format->size + path_bytes) : NULL;
    if (!archive) {
        input_close(input);
        return NULL;
    }
    *archive = (ivyc_archive){.format = format, .input = *input};
    archive->input.path = memcpy((char *)archive + format->size, input->path, path_bytes);
    if (format->open(archive) && sort_members(archive)) return archive;
    ivyc_archive_close(archive);
    return NULL;
}

enum wanted { WANTS_SAFETENSORS = 1, WANTS_INDEX = 2, WANTS_NPZ = 4, WANTS_ANY = 7 };

/* The format of a file, among those wanted. One with no signature is left to a parser to judge. */
static const struct archive_format *choose_format(const struct input *input, unsigned wanted) {
    enum signature signature;
    if (!read_signature(input, &signature)) return NULL;
    if (signature == SIGNATURE_NONE) return wanted == WANTS_NPZ ? &npz_format : &safetensors_format;
    if (signature == SIGNATURE_JSON && wanted & WANTS_INDEX) return &shard_index_format;
    if (signature == SIGNATURE_ZIP && wanted & WANTS_NPZ) return &npz_format;
    refuse_signature(input->path, signature);
    return NULL;
}

static ivyc_archive *open_archive(const char *path, unsigned wanted) {
    struct input input;
    return input_open(&input, path) ? open_input(choose_format(&input, wanted), &input) : NULL;
}

ivyc_archive *open_shard(const char *path) { return open_archive(path, WANTS_SAFETENSORS); }

static ivyc_archive *open_in_call(const char *function, const char *path, unsigned wanted) {
    call_begin(function);
    ivyc_archive *archive = open_archive(path, wanted);
    call_end(IVYC_OK);
    return archive;
}

ivyc_archive *ivyc_open_archive(const char *path) {
    return open_in_call(__func__, path, WANTS_ANY);
}

ivyc_archive *ivyc_open_safetensors(const char *path) {
    return open_in_call(__func__, path, WANTS_SAFETENSORS | WANTS_INDEX);
}

ivyc_archive *ivyc_open_npz(const char *path) { return open_in_call(__func__, path, WANTS_NPZ); }

void ivyc_archive_close(ivyc_archive *archive) {
    if (!archive) return;
    if (archive->format->release) archive->format->release(archive);
    input_close(&archive->input);
    free(archive->members);
    free(archive);
}

/* NULL keeps the error of the call that gave it. */
static bool check_archive(const ivyc_archive *archive) {
    if (!archive && this_thread.status == IVYC_OK)
        record_error(IVYC_ERROR_ARGUMENT, "the archive is NULL");
    return archive != NULL;
}

int ivyc_archive_count(const ivyc_archive *archive) {
    call_begin(__func__);
    int count = check_archive(archive) ? archive->count : -1;
    call_end(IVYC_OK);
    return count;
}

static const char *name_at(const ivyc_archive *archive, int index) {
    int count = archive->count;
    if (index < -count || index >= count)
        return FAIL_NULL(IVYC_ERROR_INDEX, "index %d is out of range for the %d tensors of %s",
                         index, count, archive->input.path);
    return archive->members[index < 0 ? index + count : index].name;
}

const char *ivyc_archive_name(const ivyc_archive *archive, int index) {
    call_begin(__func__);
    const char *name = check_archive(archive) ? name_at(archive, index) : NULL;
    call_end(IVYC_OK);
    return name;
}

static struct metadata metadata_in_call(const char *function, const ivyc_archive *archive,
                                        const char *key) {
    call_begin(function);
    struct metadata found = {0};
    if (check_archive(archive) && CHECK_GIVEN(key, "key") && archive->format->metadata)
        found = archive->format->metadata(archive, key);
    call_end(IVYC_OK);
    return found;
}

const char *ivyc_archive_metadata(const ivyc_archive *archive, const char *key) {
    return metadata_in_call(__func__, archive, key).text;
}

size_t ivyc_archive_metadata_length(const ivyc_archive *archive, const char *key) {
    return metadata_in_call(__func__, archive, key).length;
}

static ivyc_tensor *load(const ivyc_archive *archive, const char *name) {
    if (!check_archive(archive) || !CHECK_GIVEN(name, "name")) return NULL;
    const struct member *member = find_member(archive, name);
    if (!member)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "%s: no tensor is named '%s'", archive->input.path,
                         name);
    return archive->format->load(archive, member);
}

ivyc_tensor *ivyc_archive_load(const ivyc_archive *archive, const char *name) {
    return TENSOR_CALL0(load(archive, name));
}

static ivyc_tensor *load_and_close(ivyc_archive *archive, const char *name) {
    ivyc_tensor *x = load(archive, name);
    ivyc_archive_close(archive);
    return x;
}

ivyc_tensor *ivyc_load_safetensors(const char *path, const char *name) {
    return TENSOR_CALL0(load_and_close(ivyc_open_safetensors(path), name));
}

ivyc_tensor *ivyc_load_npz(const char *path, const char *name) {
    return TENSOR_CALL0(load_and_close(ivyc_open_npz(path), name));
}
