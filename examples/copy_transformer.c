/* A transformer of one block learns to repeat six digits after a marker. It is then judged on fresh
 * sequences, which it writes out a token at a time. */
#include <ivyc/ivyc.h>

#include <stdio.h>
#include <stdlib.h>

enum { DIGITS = 10, MARKER = DIGITS, LENGTH = 6, WIDTH = 32, HEADS = 4, HIDDEN = 64 };
enum { BATCH = 16, STEPS = 60, TRIALS = 100, SHOWN = 3 };

struct layer {
    ivyc_tensor *weight, *bias;
};

struct model {
    ivyc_params *params; /* owns all the variables below */
    ivyc_optimiser *adam;
    ivyc_tensor *tokens, *places;
    struct layer first_norm, qkv, merge, second_norm, up, down, head;
};

static ivyc_tensor *matrix(int rows, int columns) {
    return ivyc_glorot_uniform(IVYC_INTS(rows, columns), IVYC_FLOAT32);
}

static struct layer add_layer(ivyc_params *params, const char *name, const ivyc_tensor *weight) {
    char weight_name[64], bias_name[64];
    snprintf(weight_name, sizeof weight_name, "%s.weight", name);
    snprintf(bias_name, sizeof bias_name, "%s.bias", name);
    struct layer layer;
    layer.weight = ivyc_params_add(params, weight_name, weight);
    layer.bias = ivyc_params_add(params, bias_name,
                                 ivyc_zeros(IVYC_INTS(ivyc_dim(weight, 0)), IVYC_FLOAT32));
    return layer;
}

/* A failure in here comes out of the first step. */
static struct model new_model(void) {
    ivyc_tensor *ones = ivyc_ones(IVYC_INTS(WIDTH), IVYC_FLOAT32);
    struct model model = {.params = ivyc_params_new()};
    model.tokens = ivyc_params_add(model.params, "tokens", matrix(DIGITS + 1, WIDTH));
    model.places = ivyc_params_add(model.params, "places", matrix(2 * LENGTH, WIDTH));
    model.first_norm = add_layer(model.params, "first_norm", ones);
    model.qkv = add_layer(model.params, "qkv", matrix(3 * WIDTH, WIDTH));
    model.merge = add_layer(model.params, "merge", matrix(WIDTH, WIDTH));
    model.second_norm = add_layer(model.params, "second_norm", ones);
    model.up = add_layer(model.params, "up", matrix(HIDDEN, WIDTH));
    model.down = add_layer(model.params, "down", matrix(WIDTH, HIDDEN));
    model.head = add_layer(model.params, "head", matrix(DIGITS, WIDTH));
    model.adam = ivyc_adam(model.params, 0.01, NULL);
    return model;
}

static ivyc_tensor *dense(const ivyc_tensor *x, struct layer layer) {
    return ivyc_linear(x, layer.weight, layer.bias);
}

static ivyc_tensor *norm(const ivyc_tensor *x, struct layer layer) {
    return ivyc_layer_norm(x, IVYC_INTS(-1), layer.weight, layer.bias, 1e-5);
}

/* x is [batch, time, WIDTH]. Queries, keys and values are each [batch, HEADS, time, features]. */
static ivyc_tensor *attend(const struct model *model, const ivyc_tensor *x) {
    ivyc_ints shape = IVYC_INTS(ivyc_dim(x, 0), ivyc_dim(x, 1), 3, HEADS, WIDTH / HEADS);
    ivyc_tensor *all = ivyc_reshape(dense(x, model->qkv), shape), *qkv[3];
    if (ivyc_unstack(ivyc_swapaxes(all, 1, 3), 2, qkv, 3) != IVYC_OK) return NULL;
    ivyc_tensor *heads = ivyc_scaled_dot_product_attention(qkv[0], qkv[1], qkv[2], IVYC_NONE,
                                                           IVYC_ATTENTION(.causal = true));
    return dense(ivyc_reshape(ivyc_swapaxes(heads, 1, 2), ivyc_shape(x)), model->merge);
}

/* From tokens [batch, time] to the logits [batch, time, DIGITS] of the digit that follows each. */
static ivyc_tensor *predict(const struct model *model, const ivyc_tensor *text) {
    ivyc_tensor *places = ivyc_slice(model->places, ":%d", (int)ivyc_dim(text, 1));
    ivyc_tensor *x = ivyc_add(ivyc_gather(model->tokens, text, 0), places);
    x = ivyc_add(x, attend(model, norm(x, model->first_norm)));
    x = ivyc_add(x, dense(ivyc_gelu(dense(norm(x, model->second_norm), model->up)), model->down));
    return dense(x, model->head);
}

static ivyc_tensor *draw_digits(int sequences) {
    return ivyc_randint(0, DIGITS, IVYC_INTS(sequences, LENGTH), IVYC_INT64);
}

static ivyc_tensor *with_marker(const ivyc_tensor *digits) {
    return ivyc_constant_pad(digits, IVYC_INTS(0, 0, 0, 1), ivyc_scalar_int(MARKER));
}

/* A gradient follows the variables through the model's own fields. */
static ivyc_tensor *loss(ivyc_tensor *const *variables, void *model) {
    (void)variables;
    ivyc_tensor *digits = draw_digits(BATCH);
    ivyc_tensor *text = ivyc_concatenate(IVYC_TENSORS(with_marker(digits), digits), 1);
    ivyc_tensor *logits = predict(model, ivyc_slice(text, ":, :-1"));
    return ivyc_cross_entropy(ivyc_slice(logits, ":, %d:", LENGTH), digits, IVYC_LOSS_MEAN);
}

/* It needs no input, since even a compiled function draws afresh at each call. Output: the loss. */
static ivyc_status learn(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)inputs;
    struct model *model = user;
    return ivyc_minimise(model->adam, loss, model, &outputs[0]);
}

static ivyc_status train(struct model *model) {
    ivyc_compiled *step = ivyc_compile_fn(learn, model, 0, 1);
    ivyc_status status = IVYC_OK;
    for (int i = 0; i < STEPS && status == IVYC_OK; i++) {
        ivyc_tensor *value = NULL;
        status = ivyc_call(step, NULL, &value);
        if (value && i % 10 == 0) printf("step %2d: loss %.4f\n", i, ivyc_item(value));
        ivyc_free(value);
    }
    ivyc_compiled_free(step);
    return status;
}

static ivyc_status judge(const struct model *model) {
    ivyc_tensor *digits = draw_digits(TRIALS), *text = with_marker(digits);
    for (int i = 0; i < LENGTH; i++) {
        ivyc_tensor *next = ivyc_argmax(ivyc_slice(predict(model, text), ":, -1:"), -1);
        text = ivyc_concatenate(IVYC_TENSORS(text, next), 1);
    }
    ivyc_tensor *right = ivyc_equal(ivyc_slice(text, ":, %d:", -LENGTH), digits);
    ivyc_tensor *whole = ivyc_reduce_all(right, IVYC_INTS(1), false);
    int32_t copied;
    ivyc_status status = ivyc_to_host(ivyc_reduce_sum(whole, IVYC_ALL_AXES, false), &copied,
                                      sizeof copied, IVYC_INT32);
    if (status != IVYC_OK) return status;
    printf("copied %d of %d fresh sequences, such as these, where %d is the marker:\n", copied,
           TRIALS, MARKER);
    return ivyc_print(ivyc_slice(text, ":%d", SHOWN));
}

int main(void) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_seed(1);
    struct model model = new_model();
    bool fine = train(&model) == IVYC_OK && judge(&model) == IVYC_OK;
    if (!fine) fprintf(stderr, "copy_transformer: %s\n", ivyc_last_error());
    ivyc_optimiser_free(model.adam);
    ivyc_params_free(model.params);
    ivyc_scope_end(scope);
    return fine ? EXIT_SUCCESS : EXIT_FAILURE;
}
