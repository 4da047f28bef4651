/* Exporters spell out attention, the normalisations and some activations as several nodes. This
 * pass finds the last node of each such form, and makes it do the whole from the form's inputs. The
 * other nodes are dropped later, unless something else reads them.
 *
 * Each helper takes NULL for a value that did not match, and then gives NULL or false. */
#include "onnx/operators/operators.h"

#include <math.h>

static const struct node *made_by(const struct value *value, const char *name) {
    return value && is_operator(value->maker, name) ? value->maker : NULL;
}

static struct value *input_of(const struct node *node, int i) {
    return node && i < node->num_inputs ? node->inputs[i] : NULL;
}

/* The value of a stored float of one element, which cannot raise another's rank above 1. */
static double number_of(const struct value *value) {
    const ivyc_tensor *x = value ? stored_tensor(value) : NULL;
    return x && ivyc_size(x) == 1 && RANK(x) <= 1 && is_float(DTYPE(x)) ? ivyc_item(x) : NAN;
}

/* The numbers of one form. If it matches, they are no longer parameters. */
struct match {
    struct value *numbers[8];
    int count;
};

/* Takes the number from either side of a Mul or an Add, or from the right of anything else. Gives
 * the other operand. */
static struct value *beside_number(struct match *match, const struct node *node, double *number) {
    bool commutes = is_operator(node, "Mul") || is_operator(node, "Add");
    for (int i = 1; node && i >= !commutes; i--) {
        if (isnan(*number = number_of(input_of(node, i)))) continue;
        match->numbers[match->count++] = node->inputs[i];
        return node->inputs[!i];
    }
    return NULL;
}

/* The same for a number that must be this one, as float32 holds it. */
static struct value *beside(struct match *match, const struct node *node, double wanted) {
    struct match tried = *match;
    double number;
    struct value *other = beside_number(&tried, node, &number);
    if (!other || fabs(number - wanted) > 1e-7 * fabs(wanted)) return NULL;
    *match = tried;
    return other;
}

/* Follows a product with a finite number, or a quotient by one, and multiplies *factor by that. */
static struct value *unscaled(struct match *match, struct value *value, double *factor) {
    struct match tried = *match;
    const struct node *quotient = made_by(value, "Div");
    double number;
    struct value *x = beside_number(&tried, quotient ? quotient : made_by(value, "Mul"), &number);
    if (!x || !isnormal(number)) return value;
    *match = tried;
    *factor = quotient ? *factor / number : *factor * number;
    return x;
}

static bool replace(struct ivyc_onnx *model, struct node *node, const struct match *match,
                    const struct operator_record *record, struct value *const *inputs) {
    struct value **copy = NEW(&model->memory, struct value *, record->inputs[1]);
    if (!copy) return false;
    for (int i = 0; i < record->inputs[1]; i++) copy[i] = inputs[i];
    for (int i = 0; i < match->count; i++) match->numbers[i]->is_constant = true;
    node->record = record;
    node->inputs = copy;
    node->num_inputs = record->inputs[1];
    return true;
}

/* The operand of a ReduceMean that keeps its axes, which are stored and are put in `axes`. */
static struct value *averaged(const struct value *value, struct list *axes) {
    const struct node *mean = made_by(value, "ReduceMean");
    if (!mean) return NULL;
    const Onnx__AttributeProto *keeps = find_attribute(mean->proto, "keepdims"),
                               *listed = find_attribute(mean->proto, "axes");
    const ivyc_tensor *stored = input_of(mean, 1) ? stored_tensor(mean->inputs[1]) : NULL;
    int64_t count = stored                            ? ivyc_size(stored)
                    : listed && mean->num_inputs == 1 ? (int64_t)listed->n_ints
                                                      : 0;
    if ((keeps && !keeps->i) || count < 1 || count > MOST_AXES) return NULL;
    *axes = (struct list){.count = (int)count};
    if (stored &&
        ivyc_to_host(stored, axes->values, (size_t)count * sizeof(int64_t), IVYC_INT64) != IVYC_OK)
        return NULL;
    for (int i = 0; !stored && i < count; i++) axes->values[i] = listed->ints[i];
    return mean->inputs[0];
}

/* The x of sqrt(mean(x^2) + epsilon). */
static struct value *under_root(struct match *match, const struct value *root, struct list *axes,
                                double *epsilon) {
    const struct node *sum = made_by(input_of(made_by(root, "Sqrt"), 0), "Add");
    const struct value *square = averaged(beside_number(match, sum, epsilon), axes);
    const struct node *product = made_by(square, "Mul");
    if (!square || !(*epsilon >= 0 && *epsilon < INFINITY)) return NULL;
    if (product) return product->inputs[0] == product->inputs[1] ? product->inputs[0] : NULL;
    return beside(match, made_by(square, "Pow"), 2);
}

/* The x of 1 / x. */
static struct value *inverted(struct match *match, const struct value *value) {
    const struct node *quotient = made_by(value, "Div");
    if (number_of(input_of(quotient, 0)) != 1) return input_of(made_by(value, "Reciprocal"), 0);
    match->numbers[match->count++] = quotient->inputs[0];
    return quotient->inputs[1];
}

static bool same_list(const struct list *a, const struct list *b) {
    bool same = a->count == b->count;
    for (int i = 0; i < a->count && same; i++) same = a->values[i] == b->values[i];
    return same;
}

/* x / sqrt(mean(x^2) + epsilon). It is a layer norm if x is itself y - mean(y). */
static bool find_normalisation(struct ivyc_onnx *model, struct node *node, int side) {
    struct match match = {0};
    struct list axes = {0}, mean_axes = {0};
    struct value *x = node->inputs[side], *other = node->inputs[!side];
    const struct value *root = is_operator(node, "Mul") ? inverted(&match, other) : other;
    double epsilon = NAN;
    if (under_root(&match, root, &axes, &epsilon) != x) return true;
    const struct node *difference = made_by(x, "Sub");
    bool is_centred = difference &&
                      averaged(difference->inputs[1], &mean_axes) == difference->inputs[0] &&
                      same_list(&axes, &mean_axes);
    struct list *kept = NEW(&model->memory, struct list, 1);
    if (!kept) return false;
    *kept = axes;
    node->axes = as_ints(kept);
    node->number = epsilon;
    return replace(model, node, &match, is_centred ? &found_layer_norm : &found_rms_norm,
                   (struct value *[3]){is_centred ? difference->inputs[0] : x});
}

/* A layer norm, times a stored weight or plus a stored bias. */
static bool extend_layer_norm(struct ivyc_onnx *model, struct node *node, int side) {
    const struct node *norm = node->inputs[side]->maker;
    struct value *other = node->inputs[!side];
    bool is_weight = is_operator(node, "Mul");
    if (!norm || norm->record != &found_layer_norm || !stored_tensor(other) || norm->inputs[2] ||
        (is_weight && norm->inputs[1]))
        return true;
    node->axes = norm->axes;
    node->number = norm->number;
    return replace(model, node, &(struct match){0}, &found_layer_norm,
                   (struct value *[]){norm->inputs[0], is_weight ? other : norm->inputs[1],
                                      is_weight ? NULL : other});
}

/* The x of 1 + erf(x / sqrt(2)). */
static struct value *under_erf(struct match *match, const struct value *value) {
    const struct value *scaled =
        input_of(made_by(beside(match, made_by(value, "Add"), 1), "Erf"), 0);
    struct value *x = beside(match, made_by(scaled, "Div"), M_SQRT2);
    return x ? x : beside(match, made_by(scaled, "Mul"), M_SQRT1_2);
}

/* The product of x, 1 + erf(x / sqrt(2)) and 0.5, in any order. */
static bool find_gelu(struct ivyc_onnx *model, struct node *node, int side) {
    const struct node *inner = made_by(node->inputs[side], "Mul");
    if (!inner) return true;
    struct value *factors[] = {inner->inputs[0], inner->inputs[1], node->inputs[!side]};
    for (int half = 0; half < 3; half++) {
        for (int turn = 1; turn < 3 && number_of(factors[half]) == 0.5; turn++) {
            struct match match = {{factors[half]}, 1};
            struct value *x = factors[(half + turn) % 3];
            if (under_erf(&match, factors[(half + 3 - turn) % 3]) == x)
                return replace(model, node, &match, &found_gelu, &x);
        }
    }
    return true;
}

static bool find_silu(struct ivyc_onnx *model, struct node *node, int side) {
    struct value *x = node->inputs[side];
    return input_of(made_by(node->inputs[!side], "Sigmoid"), 0) != x ||
           replace(model, node, &(struct match){0}, &found_silu, &x);
}

/* The weights behind where(isnan(weights), 0, weights), which stands for rows that see no key. */
static const struct value *unguarded(struct match *match, const struct value *value) {
    const struct node *choice = made_by(value, "Where");
    if (number_of(input_of(choice, 1)) != 0 ||
        input_of(made_by(choice->inputs[0], "IsNaN"), 0) != choice->inputs[2])
        return value;
    match->numbers[match->count++] = choice->inputs[1];
    return choice->inputs[2];
}

static bool is_scaled_product(struct value *value) {
    double factor = 1;
    return made_by(unscaled(&(struct match){0}, value, &factor), "MatMul");
}

/* softmax(scale * q * k + mask) * v, or the same with where(hidden, -infinity, scores). */
static bool find_attention(struct ivyc_onnx *model, struct node *node) {
    struct match match = {0};
    const struct node *softmax = made_by(unguarded(&match, node->inputs[0]), "Softmax");
    struct value *scores = input_of(softmax, 0), *mask = NULL, *hidden = NULL;
    const struct node *sum = made_by(scores, "Add"), *choice = made_by(scores, "Where");
    if (sum) {
        int side = !is_scaled_product(sum->inputs[0]);
        scores = sum->inputs[side];
        mask = sum->inputs[!side];
    } else if (choice && number_of(choice->inputs[1]) == -INFINITY) {
        match.numbers[match.count++] = choice->inputs[1];
        hidden = choice->inputs[0];
        scores = choice->inputs[2];
    }
    double scale = 1;
    const struct node *product = made_by(unscaled(&match, scores, &scale), "MatMul");
    if (!product) return true;
    struct value *query = unscaled(&match, product->inputs[0], &scale);
    struct value *key = unscaled(&match, product->inputs[1], &scale);
    const Onnx__AttributeProto *axis = find_attribute(softmax->proto, "axis");
    if (!isnormal((float)scale)) return true;
    node->number = scale;
    node->zeroes_nans = node->inputs[0]->maker != softmax;
    node->axes = (ivyc_ints){axis ? &axis->i : NULL, axis != NULL};
    return replace(model, node, &match, &found_attention,
                   (struct value *[]){query, key, node->inputs[1], mask, hidden});
}

static bool recognise(struct ivyc_onnx *model, struct node *node) {
    if (is_operator(node, "MatMul")) return find_attention(model, node);
    if (is_operator(node, "Div")) return find_normalisation(model, node, 0);
    static const struct {
        const char *root;
        bool (*find)(struct ivyc_onnx *model, struct node *node, int side);
    } forms[] = {{"Mul", find_normalisation},
                 {"Mul", extend_layer_norm},
                 {"Add", extend_layer_norm},
                 {"Mul", find_gelu},
                 {"Mul", find_silu}};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        for (int side = 0; side < 2; side++)
            if (is_operator(node, forms[i].root) && !forms[i].find(model, node, side)) return false;
    return true;
}

/* A body's forms might start in an outer graph, whose values it has not captured. So only the
 * model's own graph is searched. */
bool recognise_patterns(struct ivyc_onnx *model) {
    for (int n = 0; n < model->graph->num_nodes; n++)
        if (!recognise(model, model->graph->nodes[n])) return false;
    return true;
}
