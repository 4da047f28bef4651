/* Checks each node against its operator's record, and lists all that is not supported. */
#include "onnx/operators/operators.h"

#include <inttypes.h>
#include <search.h>
#include <stdarg.h>
#include <string.h>

enum { LONGEST_LIST = 1 << 20 };

static int by_text(const void *a, const void *b) { return strcmp(a, b); }

bool refuse(struct ivyc_onnx *model, const char *format, ...) {
    char text[4 * sizeof(struct shown)];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(text, sizeof text, format, values);
    va_end(values);
    if (tfind(text, &model->refusal_texts, by_text)) return true;
    struct refusal *refusal = allocate_block(&model->memory, 1, sizeof *refusal + strlen(text) + 1);
    if (!refusal) return false;
    if (!tsearch(memcpy(refusal->text, text, strlen(text)), &model->refusal_texts, by_text))
        return FAIL(IVYC_ERROR_MEMORY, "out of memory for the names");
    *model->last_refusal = refusal;
    model->last_refusal = &refusal->next;
    return true;
}

const Onnx__AttributeProto *find_attribute(const Onnx__NodeProto *node, const char *name) {
    for (size_t i = 0; i < node->n_attribute; i++)
        if (node->attribute[i]->name && strcmp(node->attribute[i]->name, name) == 0)
            return node->attribute[i];
    return NULL;
}

bool is_operator(const struct node *node, const char *name) {
    return node && node->record && strcmp(node->record->name, name) == 0;
}

static const struct operator_record *find_record(const char *name) {
    static const struct operator_record *const tables[] = {
        elementwise_operators, reduction_operators, shape_operators,      indexing_operators,
        product_operators,     window_operators,    resampling_operators, normalisation_operators,
        attention_operators,   loss_operators,      recurrent_operators,  control_operators,
        sequence_operators};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        for (const struct operator_record *record = tables[i]; record->name; record++)
            if (strcmp(record->name, name) == 0) return record;
    return NULL;
}

static const char *next_word(const char *word) {
    word += strcspn(word, " ");
    return word + strspn(word, " ");
}

const char *find_specification(const struct operator_record *record, const char *name) {
    size_t length = strlen(name);
    for (const char *word = record->attributes; word && *word; word = next_word(word))
        if (strcspn(word, ":") == length && memcmp(word, name, length) == 0)
            return word + length + 1;
    return NULL;
}

/* `choices` is "=a|b", or anything else if all values are supported. */
static bool is_listed(const char *choices, const char *value) {
    if (*choices != '=') return true;
    for (size_t length; *choices == '=' || *choices == '|'; choices += length) {
        length = strcspn(++choices, "| ");
        if (length == strlen(value) && memcmp(choices, value, length) == 0) return true;
    }
    return false;
}

static bool has_kind(const Onnx__AttributeProto *attribute, char kind) {
    switch (attribute->type) {
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT: return kind == 'i' || kind == 'T';
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT: return kind == 'f';
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRING: return kind == 's';
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__TENSOR: return kind == 't' && attribute->t;
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__GRAPH: return kind == 'g' && attribute->g;
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS:
        return kind == 'I' && attribute->n_ints <= LONGEST_LIST;
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOATS:
        return kind == 'F' && attribute->n_floats <= LONGEST_LIST;
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRINGS: return kind == 'S';
    default: return false;
    }
}

static bool check_type(struct ivyc_onnx *model, int64_t code) {
    return dtype_for(code) || refuse(model, "the type %s", name_of_type(code));
}

static bool check_choice(struct ivyc_onnx *model, const struct node *node, const char *name,
                         const char *choices, struct shown value) {
    return is_listed(choices, value.text) ||
           refuse(model, "%s with %s=%s", node->record->name, name, value.text);
}

static bool check_attribute(struct ivyc_onnx *model, const struct node *node,
                            const Onnx__AttributeProto *attribute) {
    const char *name = attribute->name,
               *specification = name ? find_specification(node->record, name) : NULL;
    if (!specification)
        return refuse(model, "%s with the attribute %s", node->record->name, SHOWN(name));
    char kind = *specification;
    const char *choices = specification + 1 + (specification[1] == '!');
    if (find_attribute(node->proto, name) != attribute || !has_kind(attribute, kind))
        return MALFORMED("the attribute %s of a %s is given twice, or is of the wrong kind", name,
                         node->record->name);
    if (kind == 'T')
        return (attribute->i == 0 && specification[1] != '!') || check_type(model, attribute->i);
    if (kind == 't') return check_type(model, attribute->t->data_type);
    bool going = true;
    for (size_t i = 0; kind == 'S' && i < attribute->n_strings && going; i++)
        going = check_choice(model, node, name, choices,
                             show_bytes(attribute->strings[i].data, attribute->strings[i].len));
    struct shown value;
    if (kind == 's')
        value = show_bytes(attribute->s.data, attribute->s.len);
    else if (kind == 'i')
        (void)snprintf(value.text, sizeof value.text, "%" PRId64, attribute->i);
    else if (kind == 'f')
        (void)snprintf(value.text, sizeof value.text, "%g", attribute->f);
    else
        return going;
    return check_choice(model, node, name, choices, value);
}

static bool check_required(const struct node *node) {
    const struct operator_record *record = node->record;
    for (const char *word = record->attributes; word && *word; word = next_word(word)) {
        struct shown name = show_bytes(word, strcspn(word, ":"));
        if (word[strlen(name.text) + 2] == '!' && !find_attribute(node->proto, name.text))
            return MALFORMED("a %s lacks its attribute %s", record->name, name.text);
    }
    /* The inputs of an operator that takes any number are all required, unless it is structural. */
    bool takes_any = record->inputs[1] == MOST_OPERANDS && !(record->flags & STRUCTURAL);
    for (int i = 0; i < (takes_any && node->num_inputs ? node->num_inputs : record->inputs[0]); i++)
        if (i >= node->num_inputs || !node->inputs[i])
            return MALFORMED("a %s lacks its input %d", record->name, i);
    return true;
}

static bool is_standard(const char *domain) {
    return !domain || !*domain || strcmp(domain, "ai.onnx") == 0;
}

static bool check_node(struct ivyc_onnx *model, struct node *node) {
    const Onnx__NodeProto *proto = node->proto;
    if (!is_standard(proto->domain))
        return refuse(model, "%s.%s", SHOWN(proto->domain), SHOWN(proto->op_type));
    const struct operator_record *record = find_record(proto->op_type);
    if (!record) return refuse(model, "%s", SHOWN(proto->op_type));
    if (model->opset == 0) return MALFORMED("it imports no opset");
    if (model->opset < record->since)
        return refuse(model, "%s before opset %d", record->name, record->since);
    node->record = record;
    for (size_t i = 0; i < proto->n_attribute; i++)
        if (!check_attribute(model, node, proto->attribute[i])) return false;
    for (int o = record->outputs ? record->outputs : 1; o < node->num_outputs; o++)
        if (node->outputs[o] && !refuse(model, "%s with output %d", record->name, o + 1))
            return false;
    if (node->num_inputs > record->inputs[1])
        return refuse(model, "%s with %d inputs", record->name, node->num_inputs);
    return model->refusals || check_required(node);
}

static bool check_ends(struct ivyc_onnx *model, Onnx__ValueInfoProto *const *ends, size_t count,
                       bool is_body) {
    for (size_t i = 0; i < count; i++) {
        const Onnx__TypeProto *type = ends[i]->type;
        const Onnx__TypeProto__Tensor *tensor = tensor_type(type);
        bool is_undeclared = tensor ? tensor->elem_type == 0 : !type || !type->value_case;
        if (is_undeclared || (is_body && type->value_case == ONNX__TYPE_PROTO__VALUE_SEQUENCE_TYPE))
            continue;
        if (!(tensor ? check_type(model, tensor->elem_type)
                     : refuse(model, "an input or output of the type %s", show_type(type).text)))
            return false;
    }
    return true;
}

static bool read_opset(struct ivyc_onnx *model) {
    for (size_t i = 0; i < model->proto->n_opset_import; i++) {
        const Onnx__OperatorSetIdProto *opset = model->proto->opset_import[i];
        if (!is_standard(opset->domain)) continue;
        if (opset->version < 1 || opset->version > INT16_MAX)
            return MALFORMED("its opset is %" PRId64, opset->version);
        model->opset = (int)opset->version;
    }
    return model->opset <= NEWEST_OPSET ||
           refuse(model, "opset %d (the newest known is %d)", model->opset, NEWEST_OPSET);
}

bool find_support(struct ivyc_onnx *model) {
    if (!read_opset(model)) return false;
    for (const struct graph *graph = model->graph; graph; graph = graph->next) {
        const Onnx__GraphProto *proto = graph->proto;
        for (int n = 0; n < graph->num_nodes; n++)
            if (!check_node(model, graph->nodes[n])) return false;
        for (size_t i = 0; i < proto->n_initializer; i++)
            if (!check_type(model, proto->initializer[i]->data_type)) return false;
        if (!check_ends(model, proto->input, proto->n_input, graph->owner) ||
            !check_ends(model, proto->output, proto->n_output, graph->owner))
            return false;
    }
    return true;
}
