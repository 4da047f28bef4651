/* A model that is split over several safetensors files, its shards. The index is a JSON object
 * whose "weight_map" gives the shard of each tensor, as a path from the index's folder. */
#include "core/files/archive.h"
#include "core/files/json.h"
#include "core/files/safetensors_header.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* A member's place is the number of its shard. */
struct sharded_archive {
    ivyc_archive archive;
    json_t *index;  /* holds the members' names */
    json_t *places; /* from the name of each shard that is open to its number */
    ivyc_archive **shards;
    int num_shards, capacity;
};

static json_t *parse_index(const char *text, size_t length, const char *path) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    size_t mark = strlen(byte_order_mark),
           skipped = length >= mark && memcmp(text, byte_order_mark, mark) == 0 ? mark : 0;
    if (memchr(text, '\0', length))
        return FAIL_NULL(IVYC_ERROR_IO, "%s: it has NUL bytes, as UTF-16 does; save it as UTF-8",
                         path);
    json_error_t error;
    bool out_of_memory;
    json_t *index = parse_json(text + skipped, length - skipped, &error, &out_of_memory);
    if (out_of_memory) return FAIL_NULL(IVYC_ERROR_MEMORY, "%s: out of memory for the index", path);
    return index ? index
                 : FAIL_NULL(IVYC_ERROR_IO, "%s: bad JSON at line %d: %s", path, error.line,
                             error.text);
}

static json_t *read_index(const struct input *input) {
    char *text = input_read_header(input, 0, (uint64_t)input->size, SAFETENSORS_HEADER_LIMIT);
    json_t *index = text ? parse_index(text, (size_t)input->size, input->path) : NULL;
    free(text);
    return index;
}

/* Only the name is judged, and not where symbolic links lead: in a Hugging Face cache, every file
 * of a model is a link to another folder. */
static bool stays_in_folder(const char *name) {
    if (!*name || *name == '/') return false;
    for (const char *part = name; *part; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (length == 2 && strncmp(part, "..", 2) == 0) return false;
        part += length;
    }
    return true;
}

static bool add_shard(struct sharded_archive *self, const char *name) {
    const char *index_path = self->archive.input.path, *slash = strrchr(index_path, '/');
    if (!stays_in_folder(name))
        return MALFORMED(index_path, "the shard '%s' is not a path inside the index's folder",
                         name);
    char path[PATH_MAX];
    int folder = slash ? (int)(slash + 1 - index_path) : 0;
    if (snprintf(path, sizeof path, "%.*s%s", folder, index_path, name) >= (int)sizeof path)
        return MALFORMED(index_path, "the path of the shard '%.100s' is too long", name);
    if (!GROW(self->shards, self->num_shards, self->capacity)) return false;
    if (json_object_set_new(self->places, name, json_integer(self->num_shards)) != 0)
        return FAIL_FALSE(IVYC_ERROR_MEMORY, "out of memory");
    if ((self->shards[self->num_shards++] = open_shard(path))) return true;
    ivyc_fail(failure(), "%s (%s lists it as a shard)", ivyc_last_error(), index_path);
    return false;
}

static bool add_member(struct sharded_archive *self, const char *name, const json_t *shard) {
    ivyc_archive *archive = &self->archive;
    const char *shard_name = json_plain_string(shard);
    if (!shard_name)
        return MALFORMED(archive->input.path, "the shard of tensor '%s' is not a file's name",
                         name);
    if (!json_object_get(self->places, shard_name) && !add_shard(self, shard_name)) return false;
    int place = (int)json_integer_value(json_object_get(self->places, shard_name));
    if (!find_member(self->shards[place], name))
        return MALFORMED(archive->input.path, "it puts tensor '%s' in %s, which has no such tensor",
                         name, shard_name);
    archive->members[archive->count++] = (struct member){name, place};
    return true;
}

/* Metadata are given out as text, and an index has integers among them, such as "total_size". */
static bool spell_out_integers(json_t *metadata) {
    const char *key;
    json_t *value;
    json_object_foreach(metadata, key, value) {
        if (!json_is_integer(value)) continue;
        char digits[sizeof "-9223372036854775808"];
        (void)snprintf(digits, sizeof digits, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        if (json_object_iter_set_new(metadata, json_object_key_to_iter(key), json_string(digits)))
            return FAIL_FALSE(IVYC_ERROR_MEMORY, "out of memory");
    }
    return true;
}

static bool open_index(ivyc_archive *archive) {
    struct sharded_archive *self = (struct sharded_archive *)archive;
    if (!(self->index = read_index(&archive->input))) return false;
    json_t *map = json_object_get(self->index, "weight_map");
    if (!json_is_object(map))
        return MALFORMED(archive->input.path,
                         "it has no \"weight_map\" object, so it is not the index of a sharded "
                         "model, such as model.safetensors.index.json");
    if (!(self->places = json_object())) return FAIL_FALSE(IVYC_ERROR_MEMORY, "out of memory");
    archive->members = allocate_items(json_object_size(map), sizeof *archive->members);
    if (!archive->members) return false;
    const char *name;
    json_t *shard;
    json_object_foreach(map, name, shard) {
        if (!add_member(self, name, shard)) return false;
    }
    return spell_out_integers(json_object_get(self->index, "metadata"));
}

static ivyc_tensor *load(const ivyc_archive *archive, const struct member *member) {
    return ivyc_archive_load(((const struct sharded_archive *)archive)->shards[member->place],
                             member->name);
}

static struct metadata metadata(const ivyc_archive *archive, const char *key) {
    const struct sharded_archive *self = (const struct sharded_archive *)archive;
    const json_t *value = json_object_get(json_object_get(self->index, "metadata"), key);
    struct metadata found = {json_string_value(value), json_string_length(value)};
    for (int i = 0; i < self->num_shards && !found.text; i++)
        found = safetensors_format.metadata(self->shards[i], key);
    return found;
}

static void release(ivyc_archive *archive) {
    struct sharded_archive *self = (struct sharded_archive *)archive;
    for (int i = 0; i < self->num_shards; i++) ivyc_archive_close(self->shards[i]);
    free(self->shards);
    json_decref(self->places);
    json_decref(self->index);
}

const struct archive_format shard_index_format = {sizeof(struct sharded_archive), open_index, load,
                                                  metadata, release};
