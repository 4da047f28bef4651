/* Writing safetensors files. */
#include "core/files/elements.h"
#include "core/files/replace.h"
#include "core/files/safetensors_header.h"
#include "core/functions/host.h"

#include <stdlib.h>
#include <string.h>

/* The data start at a multiple of the widest item, and wider items come first. So each tensor is
 * aligned for readers that map the file, though the format allows no gaps. */
enum { WIDEST_ITEM = 8 };

struct contents {
    const char *const *names;
    ivyc_tensor *const *tensors;
    int count;
    int *order; /* indices of the tensors, as they lie in the file */
    char *header;
};

static bool choose_order(struct contents *contents) {
    contents->order = allocate_items((size_t)contents->count, sizeof *contents->order);
    if (!contents->order) return false;
    int placed = 0;
    for (int size = WIDEST_ITEM; size > 0; size /= 2)
        for (int i = 0; i < contents->count; i++)
            if (contents->tensors[i]->view.item_size == size) contents->order[placed++] = i;
    return true;
}

static bool out_of_memory(void) { return FAIL_FALSE(IVYC_ERROR_MEMORY, "out of memory"); }

static bool check_name(const json_t *header, const char *name, int index) {
    if (!name) return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "name %d is NULL", index);
    if (strcmp(name, SAFETENSORS_METADATA_KEY) == 0)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the format reserves the name '%s'", name);
    if (json_object_get(header, name))
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "two tensors are named '%s'", name);
    json_error_t error;
    json_t *text = json_pack_ex(&error, 0, "s", name);
    bool valid = text != NULL;
    json_decref(text);
    if (!valid && !*error.text) return out_of_memory();
    return valid || FAIL_FALSE(IVYC_ERROR_ARGUMENT, "name %d: %s", index, error.text);
}

static json_t *describe(const ivyc_tensor *x, int64_t begin, int64_t end) {
    json_t *shape = json_array();
    for (int axis = 0; axis < rank_of(x); axis++)
        if (json_array_append_new(shape, json_integer(length_of(x, axis))) != 0) {
            json_decref(shape);
            return NULL;
        }
    json_t *entry = json_pack("{s:s, s:O, s:[II]}", "dtype", safetensors_type_name(dtype_of(x)),
                              "shape", shape, "data_offsets", (json_int_t)begin, (json_int_t)end);
    json_decref(shape);
    return entry;
}

static bool describe_all(json_t *header, const struct contents *contents) {
    int64_t end = 0;
    for (int place = 0; place < contents->count; place++) {
        int index = contents->order[place];
        const ivyc_tensor *x = contents->tensors[index];
        int64_t begin = end;
        if (!check_readable(x) || !check_name(header, contents->names[index], index) ||
            !checked_length(x->view.count, x->view.item_size, begin, &end))
            return false;
        if (json_object_set_new(header, contents->names[index], describe(x, begin, end)) != 0)
            return out_of_memory();
    }
    return true;
}

/* Not json_dumps, which leaves out a part of a name that it has no memory for, and succeeds. */
static char *text_of(const json_t *json) {
    size_t length = json_dumpb(json, NULL, 0, JSON_COMPACT);
    char *text = length > 0 ? calloc(length + 1, 1) : NULL;
    if (text && json_dumpb(json, text, length, JSON_COMPACT) == length) return text;
    free(text);
    return NULL;
}

static bool compose_header(struct contents *contents) {
    json_t *header = json_object();
    if (!header) return out_of_memory();
    bool described = describe_all(header, contents);
    if (described) contents->header = text_of(header);
    json_decref(header);
    if (!described) return false;
    if (!contents->header) return out_of_memory();
    size_t length = strlen(contents->header);
    return length <= SAFETENSORS_HEADER_LIMIT ||
           FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the header would have %zu bytes, over the limit of %d",
                      length, SAFETENSORS_HEADER_LIMIT);
}

static ivyc_status write_contents(FILE *file, const void *user) {
    const struct contents *contents = user;
    uint64_t padded = (strlen(contents->header) + WIDEST_ITEM - 1) / WIDEST_ITEM * WIDEST_ITEM;
    for (int i = 0; i < SAFETENSORS_LENGTH_BYTES; i++)
        (void)fputc((unsigned char)(padded >> 8 * i), file);
    (void)fprintf(file, "%-*s", (int)padded, contents->header);
    ivyc_status status = IVYC_OK;
    for (int place = 0; place < contents->count && status == IVYC_OK; place++)
        status = write_elements(file, contents->tensors[contents->order[place]]);
    return status;
}

static ivyc_status save(const char *path, struct contents contents) {
    if (!check_operand_list(contents.tensors, contents.count, 0) || !CHECK_GIVEN(path, "path") ||
        (contents.count > 0 && !CHECK_GIVEN(contents.names, "list of names")))
        return failure();
    ivyc_status status = choose_order(&contents) && compose_header(&contents)
                             ? replace_file(path, true, write_contents, &contents)
                             : failure();
    free(contents.order);
    free(contents.header);
    return status;
}

ivyc_status ivyc_save_safetensors(const char *path, const char *const *names,
                                  ivyc_tensor *const *tensors, int count) {
    return STATUS_CALL0(
        save(path, (struct contents){.names = names, .tensors = tensors, .count = count}));
}
