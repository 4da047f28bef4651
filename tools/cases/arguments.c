/* The text comes from the lists in this folder, so it is trusted to be well formed. */
#include "tools/cases/arguments.h"

#include "tools/cases/operands.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct reader {
    const char *at;
    int64_t dim;
};

static bool take(struct reader *reader, const char *word) {
    bool found = strncmp(reader->at, word, strlen(word)) == 0;
    if (found) reader->at += strlen(word);
    return found;
}

static double take_number(struct reader *reader) {
    if (take(reader, "D")) return (double)reader->dim;
    if (take(reader, "R")) return floor(sqrt((double)reader->dim));
    char *end;
    double number = strtod(reader->at, &end);
    reader->at = end;
    return number;
}

static ivyc_ints take_list(struct reader *reader, const char *closer, int64_t *values) {
    int count = 0;
    while (!take(reader, closer) && count < LONGEST_LIST) {
        values[count++] = (int64_t)take_number(reader);
        take(reader, ",");
    }
    return (ivyc_ints){values, count};
}

static bool add_tensor(struct arguments *a, ivyc_tensor *x) {
    if (!x) return false;
    if ((a->num_tensors & (a->num_tensors - 1)) == 0) {
        ivyc_tensor **more =
            reallocarray(a->tensors, 2 * (size_t)a->num_tensors + 1, sizeof(ivyc_tensor *));
        if (!more) {
            ivyc_free(x);
            ivyc_fail(IVYC_ERROR_MEMORY, "out of memory for the arguments");
            return false;
        }
        a->tensors = more;
    }
    a->tensors[a->num_tensors++] = ivyc_keep(x);
    return true;
}

static bool take_tensors(struct reader *reader, struct arguments *a, int64_t copies,
                         enum layout layout) {
    int64_t lengths[LONGEST_LIST];
    struct operand operand = {.kind = *reader->at};
    reader->at += strlen("x[");
    operand.shape = take_list(reader, "]", lengths);
    if ((operand.has_range = take(reader, ":"))) {
        operand.low = take_number(reader);
        take(reader, ":");
        operand.high = take_number(reader);
    }
    if (operand.kind == 'e' || operand.kind == 't') a->smooth = false;
    for (int64_t i = 0; i < copies; i++) {
        operand.place = a->num_tensors;
        if (!add_tensor(a, make_operand(&operand, a->dtype, layout))) return false;
    }
    return true;
}

static bool take_item(struct reader *reader, struct arguments *a, enum layout layout) {
    if (take(reader, "none")) return add_tensor(a, IVYC_NONE);
    if (take(reader, "s:")) return add_tensor(a, ivyc_scalar(take_number(reader)));
    if (take(reader, "n:")) return add_tensor(a, ivyc_scalar_int((int64_t)take_number(reader)));
    if (reader->at[1] == '[') return take_tensors(reader, a, 1, layout);
    if (take(reader, "all")) {
        a->lists[a->num_lists++] = IVYC_ALL_AXES;
    } else if (take(reader, "(")) {
        a->lists[a->num_lists] = take_list(reader, ")", a->list_values[a->num_lists]);
        a->num_lists++;
    } else if (take(reader, "'")) {
        int length = (int)strcspn(reader->at, "'");
        (void)snprintf(a->text, sizeof a->text, "%.*s", length, reader->at);
        reader->at += length + 1;
    } else {
        double number = take_number(reader);
        if (take(reader, "*")) return take_tensors(reader, a, (int64_t)number, layout);
        a->numbers[a->num_numbers++] = number;
    }
    return true;
}

ivyc_status arguments_build(struct arguments *a, const char *text, ivyc_dtype dtype,
                            enum layout layout, int64_t dim) {
    *a = (struct arguments){.dtype = dtype, .smooth = layout != REPEATED};
    struct reader reader = {text, dim};
    while (*reader.at && *reader.at != '|')
        if (!take(&reader, " ") && !take_item(&reader, a, layout)) return ivyc_last_status();
    return IVYC_OK;
}

void arguments_free(struct arguments *a) {
    for (int i = 0; i < a->num_tensors; i++) ivyc_free(a->tensors[i]);
    ivyc_compiled_free(a->compiled);
    free(a->tensors);
    free(a->buffer);
}

const char *next_case(const char *text) {
    const char *bar = strchr(text, '|');
    return bar ? bar + 1 : NULL;
}
