/* An input is a shape and an index, as in "345|1:, None, ::-1". A second reading of the text, by
 * Python's rules, says whether it is valid and which elements it picks. */
#include "tests/fuzz/target.h"

#include <stdlib.h>
#include <string.h>

const char target_name[] = "slice";

#define SPACES " \t\n\v\f\r"
enum { LONGEST_TEXT = 2047, MOST_ITEMS = 33, LONGEST_AXIS = 9, FAR = 1000 };

/* The elements picked from the axes so far, by their row-major places. */
struct picked {
    int rank, axes_used;
    int64_t lengths[MOST_ITEMS + MOST_AXES], count, places[MOST_ELEMENTS];
};

static char *trimmed(char *text) {
    text += strspn(text, SPACES);
    for (size_t end = strlen(text); end > 0 && strchr(SPACES, text[end - 1]);) text[--end] = '\0';
    return text;
}

/* Any number past FAR means the same to so short an axis. */
static bool read_number(const char *text, int *number) {
    const char *digits = text + (*text == '-' || *text == '+');
    if (!*digits || digits[strspn(digits, "0123456789")]) return false;
    for (*number = 0; *digits && *number < FAR; digits++) *number = *number * 10 + *digits - '0';
    if (*text == '-') *number = -*number;
    return true;
}

static void pick(struct picked *picked, const struct small_shape *shape, const int *indices,
                 int count) {
    int64_t length = shape->lengths[picked->axes_used++];
    if (shape->size == 0) return;
    for (int64_t i = picked->count * count; i-- > 0;)
        picked->places[i] = picked->places[i / count] * length + indices[i % count];
    picked->count *= count;
}

static void pick_range(struct picked *picked, const struct small_shape *shape, int start, int stop,
                       int step) {
    int length = (int)shape->lengths[picked->axes_used], indices[LONGEST_AXIS], count = 0;
    start += start < 0 ? length : 0;
    stop += stop < 0 ? length : 0;
    if (step > 0)
        for (int i = start < 0 ? 0 : start; i < stop && i < length; i += step) indices[count++] = i;
    else
        for (int i = start < length ? start : length - 1; i > stop && i >= 0; i += step)
            indices[count++] = i;
    picked->lengths[picked->rank++] = count;
    pick(picked, shape, indices, count);
}

static bool pick_item(struct picked *picked, const struct small_shape *shape, char *item) {
    int numbers[3] = {0, 0, 1}, length = (int)shape->lengths[picked->axes_used];
    if (!strchr(item, ':')) {
        if (!read_number(item, numbers) || *numbers < -length || *numbers >= length) return false;
        pick(picked, shape, (int[]){(*numbers + length) % length}, 1);
        return true;
    }
    bool given[3] = {false};
    for (int i = 0; i < 3 && item; i++) {
        const char *field = trimmed(strsep(&item, ":"));
        given[i] = *field && strcmp(field, "None") != 0;
        if (given[i] && !read_number(field, &numbers[i])) return false;
    }
    if (item || numbers[2] == 0) return false;
    int far_end = numbers[2] > 0 ? FAR : -FAR;
    pick_range(picked, shape, given[0] ? numbers[0] : -far_end, given[1] ? numbers[1] : far_end,
               numbers[2]);
    return true;
}

static bool pick_all(char *text, const struct small_shape *shape, struct picked *picked) {
    if (strlen(text) > LONGEST_TEXT) return false;
    char *items[MOST_ITEMS];
    int count = 0, ellipses = 0, spare_axes = shape->rank;
    while (text) {
        char *item = trimmed(strsep(&text, ","));
        if (!*item && !text) break;
        if (count == MOST_ITEMS) return false;
        items[count++] = item;
        ellipses += strcmp(item, "...") == 0;
        spare_axes -= strcmp(item, "...") != 0 && strcmp(item, "None") != 0;
    }
    if (ellipses > 1 || spare_axes < 0) return false;
    *picked = (struct picked){.count = shape->size > 0};
    for (int i = 0; i < count; i++) {
        if (strcmp(items[i], "None") == 0)
            picked->lengths[picked->rank++] = 1;
        else if (strcmp(items[i], "...") == 0)
            for (int j = 0; j < spare_axes; j++) pick_range(picked, shape, 0, FAR, 1);
        else if (!pick_item(picked, shape, items[i]))
            return false;
    }
    while (picked->axes_used < shape->rank) pick_range(picked, shape, 0, FAR, 1);
    return picked->rank <= MOST_AXES;
}

bool try_input(char *input, size_t size) {
    (void)size;
    struct small_shape shape;
    if (!take_shape(&input, &shape) || *input++ != '|') return false;
    char *copy = strdup(input);
    struct picked picked;
    REQUIRE(copy);
    bool valid = pick_all(copy, &shape, &picked);
    free(copy);

    ivyc_tensor *x = numbered(&shape, 0), *part = ivyc_slice(x, "%s", input);
    if (!valid) {
        REQUIRE(!part);
        require_refusal("slice: ");
        REQUIRE(!ivyc_set_slice(x, ivyc_scalar_int(1), "%s", input));
        require_refusal("set_slice: ");
        return false;
    }
    require_tensor(part, (ivyc_ints){picked.lengths, picked.rank}, picked.places);

    int64_t changed[MOST_ELEMENTS];
    for (int i = 0; i < shape.size; i++) changed[i] = i;
    for (int i = 0; i < picked.count; i++) changed[picked.places[i]] = picked.places[i] + FAR;
    require_tensor(ivyc_set_slice(x, ivyc_add(part, ivyc_scalar_int(FAR)), "%s", input),
                   ivyc_shape(x), changed);
    return true;
}
