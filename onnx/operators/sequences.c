/* Sequences, as exporters use them inside a model: lists whose lengths are known at the trace. They
 * hold handles of their own, which last for the run. */
#include "onnx/operators/operators.h"

#include <inttypes.h>

static struct sequence *new_sequence(struct call *c, int64_t count) {
    if (count > MOST_OPERANDS)
        return fail_call(c, IVYC_ERROR_UNSUPPORTED, "a sequence may have %d tensors",
                         MOST_OPERANDS);
    struct sequence *sequence = allocate_block(
        &c->run->memory, 1, sizeof *sequence + (size_t)count * sizeof(ivyc_tensor *));
    if (sequence) sequence->count = (int)count;
    c->out[0].sequence = sequence;
    return sequence;
}

static const struct sequence *given_sequence(struct call *c) {
    return c->in[0].sequence ? c->in[0].sequence
                             : fail_call(c, IVYC_ERROR_DTYPE, "its first input is not a sequence");
}

/* Input i as a place from 0 to `most`, where a negative one counts from the end. */
static int place_in(struct call *c, int i, const struct sequence *sequence, int most) {
    double place = number_input(c, i, most);
    if (place < 0) place += sequence->count;
    if (place >= 0 && place <= most) return (int)place;
    fail_call(c, IVYC_ERROR_INDEX, "its position is out of range for %d tensors", sequence->count);
    return -1;
}

OPERATOR(construct) {
    struct sequence *made = new_sequence(c, c->num_inputs);
    for (int i = 0; made && i < c->num_inputs; i++)
        if (!(made->tensors[i] = alias_of(IN(i)))) return NULL;
    return made ? IVYC_NONE : NULL;
}

OPERATOR(insert) {
    const struct sequence *given = given_sequence(c);
    int place = given ? place_in(c, 2, given, given->count) : -1;
    struct sequence *made = given && place >= 0 ? new_sequence(c, given->count + 1) : NULL;
    for (int i = 0; made && i < given->count; i++)
        made->tensors[i + (i >= place)] = given->tensors[i];
    return made ? made->tensors[place] = alias_of(IN(1)) : NULL;
}

OPERATOR(entry) {
    const struct sequence *given = given_sequence(c);
    int place = given ? place_in(c, 1, given, given->count - 1) : -1;
    return given && place >= 0 ? c->out[0].tensor = given->tensors[place] : NULL;
}

OPERATOR(length) {
    const struct sequence *given = given_sequence(c);
    c->out[0] = (struct held){.tensor = given ? known_integer(given->count, IVYC_INT64) : NULL,
                              .is_known = true};
    return c->out[0].tensor;
}

OPERATOR(join) {
    const struct sequence *given = given_sequence(c);
    int64_t axis = int_attribute(c, "axis", 0);
    if (!given) return NULL;
    return c->out[0].tensor = (int_attribute(c, "new_axis", 0) ? ivyc_stack : ivyc_concatenate)(
               given->tensors, given->count,
               axis < -MOST_AXES || axis > MOST_AXES ? MOST_AXES + 1 : (int)axis);
}

/* One number is the length of every piece but the last. With none, the pieces have length 1. */
OPERATOR(split) {
    int axis = axis_for(c, int_attribute(c, "axis", 0));
    ivyc_ints lengths = ints_input(c, 1);
    bool is_listed = has_input(c, 1) && RANK(IN(1)) > 0;
    int64_t whole = ivyc_dim(IN(0), axis), each = lengths.count > 0 ? lengths.values[0] : 1;
    if (c->status != IVYC_OK || (!is_listed && each < 1))
        return REJECT("a piece must have a length of at least 1");
    struct sequence *made =
        new_sequence(c, is_listed ? lengths.count : whole / each + (whole % each != 0));
    if (!made) return NULL;
    if (is_listed)
        return ivyc_split(IN(0), lengths, axis, made->tensors, made->count) == IVYC_OK ? IVYC_NONE
                                                                                       : NULL;
    for (int i = 0; i < made->count; i++) {
        ivyc_tensor *piece =
            slice_axis(IN(0), axis, i * each, i + 1 < made->count ? (i + 1) * each : whole, 1);
        made->tensors[i] = has_input(c, 1) || int_attribute(c, "keepdims", 1)
                               ? piece
                               : ivyc_squeeze(piece, IVYC_INTS(axis));
        if (!made->tensors[i]) return NULL;
    }
    return IVYC_NONE;
}

/* clang-format off */
const struct operator_record sequence_operators[] = {
    {"SequenceEmpty", construct, {0, 0}, .flags = STRUCTURAL, .attributes = "dtype:T"},
    {"SequenceConstruct", construct, {1, MOST_OPERANDS}, .flags = STRUCTURAL},
    {"SequenceInsert", insert, {2, 3}, .flags = STRUCTURAL, .settings = BIT(2)},
    {"SequenceAt", entry, {2, 2}, .flags = STRUCTURAL, .settings = BIT(1)},
    {"SequenceLength", length, {1, 1}, .flags = STRUCTURAL, .only_sees = BIT(0)},
    {"ConcatFromSequence", join, {1, 1}, .flags = STRUCTURAL, .attributes = "axis:i! new_axis:i"},
    {"SplitToSequence", split, {1, 2}, .flags = STRUCTURAL, .settings = BIT(1),
     .attributes = "axis:i keepdims:i"},
    {0},
};
/* clang-format on */
