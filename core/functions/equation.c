#include "core/functions/equation.h"

#include "core/runtime/error.h"

#include <string.h>

#define BAD_EQUATION(equation, reason, ...)                                                        \
    FAIL_FALSE(IVYC_ERROR_ARGUMENT, "\"%.200s\" " reason, equation, __VA_ARGS__)

/* A term as it is written. */
struct subscripts {
    struct term letters;
    int ellipsis; /* how many letters come before it, or -1 */
};

static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/* Reads up to a comma, an arrow or the end. */
static bool take_subscripts(const char *equation, const char **at, struct subscripts *read) {
    *read = (struct subscripts){.ellipsis = -1};
    for (; **at && **at != ',' && strncmp(*at, "->", 2) != 0; ++*at) {
        if (is_letter(**at) && read->letters.count == MAX_RANK)
            return BAD_EQUATION(equation, "has a term of more than %d letters", MAX_RANK);
        if (is_letter(**at)) {
            read->letters.labels[read->letters.count++] = (unsigned char)**at;
        } else if (read->ellipsis < 0 && strncmp(*at, "...", 3) == 0) {
            read->ellipsis = read->letters.count;
            *at += 2;
        } else if (!strchr(" \t\r\n", **at)) {
            return BAD_EQUATION(
                equation, "cannot be read at column %td; a term has letters and at most one ...",
                *at - equation + 1);
        }
    }
    return true;
}

static void spell_out(const struct subscripts *read, int ellipsis_rank, struct term *term) {
    term->count = 0;
    for (int i = 0; i <= read->letters.count; i++) {
        for (int left = i == read->ellipsis ? ellipsis_rank : 0; left > 0; left--)
            term->labels[term->count++] = (unsigned char)(left - 1);
        if (i < read->letters.count) term->labels[term->count++] = read->letters.labels[i];
    }
}

/* With no arrow, the result has the ellipsis and then the letters used once, in ASCII order. */
static bool imply_result(const char *equation, const int *uses, struct subscripts *result) {
    *result = (struct subscripts){.ellipsis = 0};
    for (int label = 'A'; label < LABELS; label++) {
        if (uses[label] != 1) continue;
        if (result->letters.count == MAX_RANK)
            return BAD_EQUATION(equation, "gives a rank over the limit of %d", MAX_RANK);
        result->letters.labels[result->letters.count++] = (unsigned char)label;
    }
    return true;
}

static bool take_result(const char *equation, const char *at, const int *uses,
                        struct subscripts *result) {
    if (!take_subscripts(equation, &at, result)) return false;
    if (*at)
        return BAD_EQUATION(equation, "goes on after its result, at column %td", at - equation + 1);
    for (int i = 0; i < result->letters.count; i++) {
        int label = result->letters.labels[i];
        if (uses[label] == 0)
            return BAD_EQUATION(equation, "has '%c' in its result but in no operand", label);
        if (place_in_term(&result->letters, label) != i)
            return BAD_EQUATION(equation, "has '%c' twice in its result", label);
    }
    return true;
}

bool parse_equation(const char *equation, const ivyc_ints *shapes, int count, struct term *terms) {
    if (!equation) return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the equation is NULL");
    const char *at = equation;
    int uses[LABELS] = {0}, widest = 0;
    struct subscripts read;
    for (int i = 0; i < count; i++) {
        if (!take_subscripts(equation, &at, &read)) return false;
        if ((*at == ',') != (i + 1 < count))
            return BAD_EQUATION(equation, "does not have one term for each of %d operand(s)",
                                count);
        at += *at == ',';
        int spare = shapes[i].count - read.letters.count;
        if (spare < 0 || (spare > 0 && read.ellipsis < 0))
            return FAIL_FALSE(
                IVYC_ERROR_SHAPE,
                "\"%.200s\" has %d letter(s) for operand %d, which has rank %d and shape %s",
                equation, read.letters.count, i, shapes[i].count, TEXT(shapes[i]));
        if (spare > widest) widest = spare;
        for (int j = 0; j < read.letters.count; j++) uses[read.letters.labels[j]]++;
        spell_out(&read, spare, &terms[i]);
    }
    if (!(*at ? take_result(equation, at + strlen("->"), uses, &read)
              : imply_result(equation, uses, &read)))
        return false;
    if (read.ellipsis >= 0 && read.letters.count + widest > MAX_RANK)
        return BAD_EQUATION(equation, "gives a rank over the limit of %d", MAX_RANK);
    spell_out(&read, widest, &terms[count]);
    return true;
}
