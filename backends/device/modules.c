/* Compiling source for a device, keeping the result, and launching it. */
#include "backends/device/shared.h"
#include "backends/jit/io.h"
#include "backends/jit/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

EMBED(common_kernels, "backends/device/kernels/common.h");

static ivyc_status no_memory(void) {
    host->fail(IVYC_ERROR_MEMORY, "out of memory for a kernel");
    return IVYC_ERROR_MEMORY;
}

ivyc_status begin_source(const struct device *device, struct source *source) {
    *source = (struct source){0};
    if (!(source->out = open_text(&source->text, &source->length))) return no_memory();
    fprintf(source->out, "#define ON_DEVICE\n#define GROUP %d\n#define HAS_FLOAT64 %d\n%s",
            device->group_size, device->has_float64, common_kernels);
    write_bit_casts(source->out, device->has_float64);
    return IVYC_OK;
}

/* Files are named by their contents, so that any number of processes may share the folder. */
static ivyc_status dump(const struct source *source) {
    const char *folder = jit_setting("IVYC_DUMP_KERNELS");
    if (!folder) return IVYC_OK;
    jit_bytes text = {source->text, source->length};
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%016" PRIx64 ".kernel", folder, jit_hash(text));
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (file >= 0 && jit_write_and_close(file, &text, 1)) return IVYC_OK;
    return host->fail(IVYC_ERROR_IO, "cannot write %s for IVYC_DUMP_KERNELS: %m", path);
}

ivyc_status end_source(struct device *device, struct source *source, void **module) {
    if (!(source->text = finish_text(source->out, &source->text))) return no_memory();
    TRY(dump(source));
    return device->driver->build(device, source->text, module);
}

struct remembered {
    struct module_key key;
    void *value;
};

static int compare_keys(const void *a, const void *b) {
    return memcmp(a, b, sizeof(struct module_key));
}

void *recall(void *const *tree, struct module_key key) {
    struct remembered *const *found = tfind(&key, tree, compare_keys);
    return found ? (*found)->value : NULL;
}

static ivyc_status remember(void **tree, struct module_key key, void *value) {
    struct remembered *entry = malloc(sizeof *entry);
    if (entry) *entry = (struct remembered){key, value};
    if (entry && tsearch(entry, tree, compare_keys)) return IVYC_OK;
    free(entry);
    return no_memory();
}

ivyc_status keep_module(struct device *device, struct module_key key, struct source *source,
                        void **module) {
    ivyc_status status = end_source(device, source, module);
    free(source->text);
    TRY(status);
    status = remember(&device->shared->modules, key, *module);
    if (status != IVYC_OK) device->driver->unload(device, *module);
    return status;
}

ivyc_status find_function(struct device *device, void *module, const char *name, void **function) {
    struct module_key key = {module, name, 0};
    if ((*function = recall(&device->shared->functions, key))) return IVYC_OK;
    char full_name[64];
    (void)snprintf(full_name, sizeof full_name, "ivyc_%s", name);
    TRY(device->driver->find(device, module, full_name, function));
    return remember(&device->shared->functions, key, *function);
}

static void write_types(FILE *out, const struct device *device, ivyc_dtype dtype) {
    static const struct {
        const char *name;
        ivyc_operation op;
    } offered[] = {{"add", IVYC_OP_ADD},
                   {"mul", IVYC_OP_MUL},
                   {"minimum", IVYC_OP_MINIMUM},
                   {"maximum", IVYC_OP_MAXIMUM}};
    ivyc_dtype wide = wide_dtype(device, dtype);
    fprintf(out, "typedef %s T;\ntypedef %s W;\n#define REAL %d\n", memory_type(dtype),
            memory_type(wide), computes_in_float(dtype));
    fprintf(out, "#define WIDTH %d\ntypedef PACK(T, WIDTH) pack;\n",
            pack_width(dtype_bytes(dtype)));
    if (computes_in_float(dtype)) fputs(half_casts, out);
    for (size_t i = 0; i < sizeof offered / sizeof *offered && computes(dtype); i++) {
        write_operation(out, offered[i].op, wide);
        fprintf(out, "#define %s ", offered[i].name);
        write_operation_name(out, offered[i].op, wide);
        fputs("\n", out);
    }
}

ivyc_status launch_groups(struct device *device, void *function, int64_t groups,
                          struct buffer *const *buffers, int count, const void *parameters,
                          size_t bytes) {
    if (groups > INT32_MAX)
        return host->fail(IVYC_ERROR_SHAPE, "%" PRId64 " groups of threads are too many", groups);
    void *memories[KERNEL_BUFFERS + 1];
    for (int i = 0; i < count; i++) memories[i] = buffers[i]->memory;
    return device->driver->launch(
        device, &(struct launch){function, groups, count, memories, parameters, bytes});
}

ivyc_status find_named(struct device *device, struct named_kernel kernel, void **function) {
    struct module_key key = {kernel.file, NULL, kernel.dtype};
    void *module = recall(&device->shared->modules, key);
    if (!module) {
        struct source source;
        TRY(begin_source(device, &source));
        write_types(source.out, device, kernel.dtype);
        fputs(kernel.file, source.out);
        TRY(keep_module(device, key, &source, &module));
    }
    return find_function(device, module, kernel.name, function);
}

ivyc_status launch(struct device *device, struct named_kernel kernel, int64_t threads,
                   struct buffer *const *buffers, int count, const void *parameters, size_t bytes) {
    void *function;
    TRY(find_named(device, kernel, &function));
    return launch_groups(device, function, divide_up(threads, device->group_size), buffers, count,
                         parameters, bytes);
}

static void unload_entry(const void *node, VISIT visit, void *user) {
    struct device *device = user;
    if (visit == postorder || visit == leaf)
        device->driver->unload(device, (*(struct remembered *const *)node)->value);
}

void forget_modules(struct device *device) {
    twalk_r(device->shared->modules, unload_entry, device);
    tdestroy(device->shared->modules, free);
    tdestroy(device->shared->functions, free);
}
