/* An input is the operands' shapes and an equation, as in "23,34|ij,jk->ik". A second reading of
 * the text says whether it is valid, and a sum over every value of every label gives the result. */
#include "tests/fuzz/target.h"

#include <ctype.h>
#include <string.h>

const char target_name[] = "einsum";

/* Axis i of the ellipsis, counted from its end, has the label i. */
enum { MOST_OPERANDS = 6, LABELS = 'z' + 1, MOST_TERMS = 2048 };

struct term {
    int rank, labels[2 * MOST_AXES];
};

struct problem {
    int count, ellipsis_rank, uses[LABELS];
    struct small_shape shapes[MOST_OPERANDS];
    struct term operands[MOST_OPERANDS], result;
    int64_t lengths[LABELS];
};

static int count_letters(const char *text) {
    int count = 0;
    for (; *text; text++) count += isalpha((unsigned char)*text) != 0;
    return count;
}

static bool read_term(const char *text, int ellipsis_rank, struct term *term) {
    if (count_letters(text) > MOST_AXES) return false;
    const char *dots = strstr(text, "...");
    for (; *text; text++) {
        if (text == dots) {
            for (int i = ellipsis_rank; i-- > 0;) term->labels[term->rank++] = i;
            text += 2;
        } else if (isalpha((unsigned char)*text)) {
            term->labels[term->rank++] = (unsigned char)*text;
        } else if (!strchr(" \t\r\n", *text)) {
            return false;
        }
    }
    return true;
}

static bool read_operand(struct problem *problem, int index, const char *text) {
    const struct small_shape *shape = &problem->shapes[index];
    struct term *term = &problem->operands[index];
    int spare = shape->rank - count_letters(text);
    if (!read_term(text, spare, term) || term->rank != shape->rank) return false;
    if (spare > problem->ellipsis_rank) problem->ellipsis_rank = spare;
    for (int axis = 0; axis < term->rank; axis++) {
        int label = term->labels[axis];
        int64_t length = shape->lengths[axis], *known = &problem->lengths[label];
        for (int earlier = 0; earlier < axis; earlier++)
            if (term->labels[earlier] == label && shape->lengths[earlier] != length) return false;
        if (problem->uses[label]++ == 0 || *known == 1) *known = length;
        if (length != 1 && length != *known) return false;
    }
    return true;
}

static bool read_equation(struct problem *problem, char *text) {
    char *arrow = strstr(text, "->"), implied[LABELS] = "...";
    if (arrow) *arrow = '\0';
    for (int i = 0; i < problem->count; i++)
        if (!text || !read_operand(problem, i, strsep(&text, ","))) return false;
    for (int label = 'A'; label < LABELS; label++)
        if (problem->uses[label] == 1) implied[strlen(implied)] = (char)label;
    struct term *result = &problem->result;
    if (text || !read_term(arrow ? arrow + 2 : implied, problem->ellipsis_rank, result))
        return false;
    bool seen[LABELS] = {false};
    for (int axis = 0; axis < result->rank; axis++) {
        int label = result->labels[axis];
        if (seen[label] || !problem->uses[label]) return false;
        seen[label] = true;
    }
    return result->rank <= MOST_AXES;
}

static int64_t place_in(const struct term *term, const int64_t *lengths, const int64_t *values) {
    int64_t place = 0;
    for (int axis = 0; axis < term->rank; axis++)
        place = place * lengths[axis] + (lengths[axis] > 1 ? values[term->labels[axis]] : 0);
    return place;
}

static int64_t first_element(int operand) { return 2 * operand - 3; }

static void require_sums(const struct problem *problem, const ivyc_tensor *x, const int *labels,
                         int num_labels) {
    int64_t shape[MOST_AXES], sums[MOST_TERMS] = {0}, values[LABELS] = {0}, terms = 1;
    for (int axis = 0; axis < problem->result.rank; axis++)
        shape[axis] = problem->lengths[problem->result.labels[axis]];
    for (int i = 0; i < num_labels; i++) terms *= problem->lengths[labels[i]];
    for (; terms > 0; terms--) {
        int64_t product = 1;
        for (int i = 0; i < problem->count; i++)
            product *= first_element(i) +
                       place_in(&problem->operands[i], problem->shapes[i].lengths, values);
        sums[place_in(&problem->result, shape, values)] += product;
        for (int i = 0; i < num_labels && ++values[labels[i]] == problem->lengths[labels[i]]; i++)
            values[labels[i]] = 0;
    }
    require_tensor(x, (ivyc_ints){shape, problem->result.rank}, sums);
}

static bool take_shapes(char **text, struct problem *problem) {
    do {
        if (problem->count == MOST_OPERANDS) return false;
        if (!take_shape(text, &problem->shapes[problem->count++])) return false;
    } while (*(*text)++ == ',');
    return (*text)[-1] == '|';
}

bool try_input(char *input, size_t size) {
    struct problem problem = {0};
    char copy[1024];
    if (size >= sizeof copy || !take_shapes(&input, &problem)) return false;
    bool valid = read_equation(&problem, memcpy(copy, input, strlen(input) + 1));
    int labels[LABELS], num_labels = 0;
    double terms = 1;
    for (int label = 0; label < LABELS; label++) {
        if (problem.uses[label]) labels[num_labels++] = label;
        if (problem.lengths[label]) terms *= (double)problem.lengths[label];
    }
    if (valid && terms > MOST_TERMS) return false;

    ivyc_tensor *xs[MOST_OPERANDS];
    for (int i = 0; i < problem.count; i++) xs[i] = numbered(&problem.shapes[i], first_element(i));
    ivyc_tensor *x = ivyc_einsum(input, xs, problem.count);
    if (x) {
        REQUIRE(valid);
        require_sums(&problem, x, labels, num_labels);
        return true;
    }
    /* A product of the first few operands may pass the limit on rank. */
    REQUIRE(!valid || (problem.count > 2 && num_labels > MOST_AXES &&
                       strstr(ivyc_last_error(), "over the limit")));
    require_refusal("einsum: ");
    return false;
}
