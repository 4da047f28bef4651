#include "bench/workloads/llama.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LAYERS = 30, HEAD = 64, GROUP = 64, LONGEST_NAME = 96 };
static const double rotary_base = 100000, epsilon = 1e-5;

struct matrix {
    ivyc_tensor *values, *scales; /* the second only for int8 */
};

struct layer {
    struct matrix query, key, value, output, gate, up, down;
    ivyc_tensor *attention_norm, *mlp_norm, *keys, *values;
};

struct llama {
    ivyc_params *owner; /* of all the tensors */
    struct layer layers[LAYERS];
    struct matrix embedding;
    ivyc_tensor *norm, *position;
};

struct loader {
    ivyc_params *owner;
    const ivyc_archive *file;
    ivyc_dtype dtype;
    char prefix[LONGEST_NAME / 2];
};

static ivyc_tensor *keep(const struct loader *l, const char *name, const char *part,
                         const ivyc_tensor *x) {
    char whole[LONGEST_NAME];
    (void)snprintf(whole, sizeof whole, "%s%s.%s", l->prefix, name, part);
    return ivyc_params_add(l->owner, whole, x);
}

static struct matrix load(const struct loader *l, const char *name, ivyc_dtype dtype) {
    char whole[LONGEST_NAME];
    (void)snprintf(whole, sizeof whole, "%s%s.weight", l->prefix, name);
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *values = ivyc_archive_load(l->file, whole), *scales = NULL;
    if (dtype != IVYC_INT8)
        values = ivyc_cast(values, dtype);
    else if (ivyc_quantise(values, GROUP, &values, &scales) != IVYC_OK)
        values = NULL;
    struct matrix kept = {keep(l, name, "weight", values),
                          scales ? keep(l, name, "scales", scales) : NULL};
    ivyc_scope_end(scope);
    return kept;
}

static bool load_layer(struct loader *l, int number, struct layer *layer) {
    (void)snprintf(l->prefix, sizeof l->prefix, "model.layers.%d.", number);
    layer->query = load(l, "self_attn.q_proj", l->dtype);
    layer->key = load(l, "self_attn.k_proj", l->dtype);
    layer->value = load(l, "self_attn.v_proj", l->dtype);
    layer->output = load(l, "self_attn.o_proj", l->dtype);
    layer->gate = load(l, "mlp.gate_proj", l->dtype);
    layer->up = load(l, "mlp.up_proj", l->dtype);
    layer->down = load(l, "mlp.down_proj", l->dtype);
    layer->attention_norm = load(l, "input_layernorm", IVYC_FLOAT32).values;
    layer->mlp_norm = load(l, "post_attention_layernorm", IVYC_FLOAT32).values;
    if (!layer->key.values) return false;
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *empty = ivyc_zeros(
        IVYC_INTS(ivyc_dim(layer->key.values, 0) / HEAD, LLAMA_SLOTS, HEAD), IVYC_FLOAT32);
    layer->keys = keep(l, "cache", "keys", empty);
    layer->values = keep(l, "cache", "values", empty);
    ivyc_scope_end(scope);
    return layer->values != NULL;
}

struct llama *llama_load(const char *path, ivyc_dtype weights) {
    struct llama *model = calloc(1, sizeof *model);
    ivyc_archive *file = model ? ivyc_open_safetensors(path) : NULL;
    if (!model) ivyc_fail(IVYC_ERROR_MEMORY, "out of memory");
    bool going = file && (model->owner = ivyc_params_new());
    if (going) {
        struct loader l = {model->owner, file, weights, "model."};
        model->embedding = load(&l, "embed_tokens", weights);
        model->norm = load(&l, "norm", IVYC_FLOAT32).values;
        model->position = keep(&l, "cache", "position", ivyc_zeros(IVYC_RANK0, IVYC_INT64));
        for (int i = 0; i < LAYERS && going; i++) going = load_layer(&l, i, &model->layers[i]);
    }
    ivyc_archive_close(file);
    if (going) return model;
    llama_free(model);
    return NULL;
}

void llama_free(struct llama *model) {
    if (model) ivyc_params_free(model->owner);
    free(model);
}

static ivyc_tensor *project(const ivyc_tensor *x, struct matrix m) {
    return m.scales ? ivyc_quantised_linear(x, m.values, m.scales, IVYC_NONE)
                    : ivyc_linear(x, m.values, IVYC_NONE);
}

static ivyc_tensor *embed(const ivyc_tensor *tokens, struct matrix m) {
    ivyc_tensor *rows = ivyc_cast(ivyc_gather(m.values, tokens, 0), IVYC_FLOAT32);
    return m.scales
               ? ivyc_mul(rows, ivyc_repeat(ivyc_gather(m.scales, tokens, 0), IVYC_INTS(GROUP), 1))
               : rows;
}

static ivyc_tensor *normalise(const ivyc_tensor *x, const ivyc_tensor *weight) {
    return ivyc_rms_norm(x, IVYC_INTS(-1), weight, epsilon);
}

/* From [tokens, heads * HEAD] to [heads, tokens, HEAD]. */
static ivyc_tensor *into_heads(const ivyc_tensor *x) {
    return ivyc_swapaxes(ivyc_reshape(x, IVYC_INTS(ivyc_dim(x, 0), -1, HEAD)), 0, 1);
}

struct rotation {
    ivyc_tensor *cos, *sin; /* [tokens, HEAD / 2] */
};

static struct rotation rotation_at(const ivyc_tensor *position, int64_t count) {
    ivyc_tensor *places = ivyc_add(ivyc_arange(0, (double)count, 1, IVYC_FLOAT32), position);
    ivyc_tensor *rates =
        ivyc_pow(ivyc_scalar(rotary_base), ivyc_arange(0, -1, -2.0 / HEAD, IVYC_FLOAT32));
    ivyc_tensor *angles = ivyc_mul(ivyc_expand_dims(places, 1), rates);
    return (struct rotation){ivyc_cos(angles), ivyc_sin(angles)};
}

static ivyc_tensor *rotate(const ivyc_tensor *x, struct rotation r) {
    ivyc_tensor *a = ivyc_slice(x, "..., :%d", HEAD / 2), *b = ivyc_slice(x, "..., %d:", HEAD / 2);
    ivyc_tensor *halves[] = {ivyc_sub(ivyc_mul(a, r.cos), ivyc_mul(b, r.sin)),
                             ivyc_add(ivyc_mul(b, r.cos), ivyc_mul(a, r.sin))};
    return ivyc_concatenate(halves, 2, -1);
}

static ivyc_tensor *attend(const ivyc_tensor *x, const struct layer *layer, struct rotation r,
                           const ivyc_tensor *position) {
    ivyc_tensor *query = rotate(into_heads(project(x, layer->query)), r),
                *key = rotate(into_heads(project(x, layer->key)), r),
                *value = into_heads(project(x, layer->value));
    if (ivyc_assign_dynamic_slice(layer->keys, key, position, 1) != IVYC_OK ||
        ivyc_assign_dynamic_slice(layer->values, value, position, 1) != IVYC_OK)
        return NULL;
    ivyc_tensor *heads = ivyc_cached_attention(query, layer->keys, layer->values, IVYC_NONE,
                                               IVYC_NONE, position, NULL);
    return project(ivyc_reshape(ivyc_swapaxes(heads, 0, 1), ivyc_shape(x)), layer->output);
}

static ivyc_tensor *feed_forward(const ivyc_tensor *x, const struct layer *layer) {
    return project(ivyc_mul(ivyc_silu(project(x, layer->gate)), project(x, layer->up)),
                   layer->down);
}

ivyc_status llama_step(ivyc_tensor *const *tokens, ivyc_tensor **outputs, void *llama) {
    const struct llama *model = llama;
    int64_t count = ivyc_size(tokens[0]);
    struct rotation r = rotation_at(model->position, count);
    ivyc_tensor *x = embed(tokens[0], model->embedding);
    for (const struct layer *layer = model->layers; layer < model->layers + LAYERS; layer++) {
        x = ivyc_add(x, attend(normalise(x, layer->attention_norm), layer, r, model->position));
        x = ivyc_add(x, feed_forward(normalise(x, layer->mlp_norm), layer));
    }
    outputs[0] = project(normalise(ivyc_slice(x, "-1"), model->norm), model->embedding);
    if (!(outputs[1] = ivyc_expand_dims(ivyc_argmax(outputs[0], 0), 0))) return ivyc_last_status();
    return ivyc_assign(model->position, ivyc_add(model->position, ivyc_scalar_int(count)));
}
