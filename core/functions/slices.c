#include "core/functions/slices.h"

#include "core/functions/operands.h"
#include "core/functions/views.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_TEXT = 2047, MOST_ITEMS = 2 * MAX_RANK + 1 };

struct item {
    enum { ITEM_INDEX, ITEM_RANGE, ITEM_NEW_AXIS, ITEM_ELLIPSIS } kind;
    bool given[3]; /* start (or the index), stop and step */
    int64_t numbers[3];
};

struct items {
    int count;
    int consuming; /* how many take an axis of x */
    struct item list[MOST_ITEMS];
};

static void skip_spaces(const char **at) {
    while (**at == ' ' || (**at >= '\t' && **at <= '\r')) ++*at;
}

static bool take(const char **at, const char *word) {
    size_t length = strlen(word);
    if (strncmp(*at, word, length) != 0) return false;
    *at += length;
    skip_spaces(at);
    return true;
}

/* A number too large saturates, which a range then clamps as Python does. */
static bool take_number(const char **at, int64_t *number) {
    const char *digits = *at + (**at == '-' || **at == '+');
    if (*digits < '0' || *digits > '9') return false;
    char *end;
    *number = strtoll(*at, &end, 10);
    *at = end;
    skip_spaces(at);
    return true;
}

static bool take_item(const char **at, struct item *item) {
    *item = (struct item){.kind = ITEM_ELLIPSIS};
    if (take(at, "...")) return true;
    bool none = false;
    int fields = 0;
    do {
        item->given[fields] = take_number(at, &item->numbers[fields]);
        none = !item->given[fields] && take(at, "None");
    } while (++fields < 3 && take(at, ":"));
    item->kind = fields > 1 ? ITEM_RANGE : none ? ITEM_NEW_AXIS : ITEM_INDEX;
    return item->kind != ITEM_INDEX || item->given[0];
}

static bool parse(const char *text, struct items *items) {
    const char *at = text;
    int ellipses = 0;
    items->count = items->consuming = 0;
    skip_spaces(&at);
    while (*at) {
        if (items->count == MOST_ITEMS)
            return FAIL_FALSE(IVYC_ERROR_INDEX, "\"%s\" has more than %d items", text, MOST_ITEMS);
        struct item *item = &items->list[items->count++];
        if (!take_item(&at, item) || (*at && !take(&at, ",")))
            return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                              "cannot read \"%s\" at column %d; items are integers, "
                              "start:stop:step, None or ..., with commas between",
                              text, (int)(at - text) + 1);
        if (item->given[2] && item->numbers[2] == 0)
            return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "\"%s\" has a step of 0", text);
        if (item->kind == ITEM_ELLIPSIS && ellipses++)
            return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "\"%s\" has more than one ellipsis", text);
        items->consuming += item->kind == ITEM_INDEX || item->kind == ITEM_RANGE;
    }
    return true;
}

static void add_axis(struct selection *part, int source, int64_t step, int64_t length) {
    if (part->shape.count < MAX_RANK) {
        part->map.source[part->shape.count] = (int8_t)source;
        part->map.step[part->shape.count] = step;
    }
    dims_add(&part->shape, length);
}

static int64_t clamped_end(int64_t end, int64_t length, bool backward) {
    if (end < 0) end += length;
    int64_t lowest = backward ? -1 : 0, highest = length + lowest;
    return end < lowest ? lowest : end > highest ? highest : end;
}

static void add_range(struct selection *part, int axis, int64_t length, const struct item *range) {
    int64_t step = range->given[2] ? range->numbers[2] : 1;
    bool backward = step < 0;
    int64_t start = clamped_end(range->given[0] ? range->numbers[0]
                                : backward      ? INT64_MAX
                                                : 0,
                                length, backward);
    int64_t stop = clamped_end(range->given[1] ? range->numbers[1]
                               : backward      ? INT64_MIN
                                               : INT64_MAX,
                               length, backward);
    int64_t count = 0;
    if (backward ? stop < start : start < stop)
        count = (stop - start + (backward ? 1 : -1)) / step + 1;
    part->map.start[axis] = count > 0 ? start : 0;
    add_axis(part, axis, count > 1 ? step : 1, count);
}

static bool select_items(const ivyc_tensor *x, const char *text, const struct items *items,
                         struct selection *part) {
    if (items->consuming > rank_of(x))
        return FAIL_FALSE(IVYC_ERROR_INDEX, "\"%s\" has too many indices for shape %s", text,
                          SHAPE_TEXT(x));
    part->map = (struct index_map){0};
    part->shape.count = 0;
    int axis = 0;
    for (const struct item *item = items->list;
         item < items->list + items->count && part->shape.count <= MAX_RANK; item++) {
        if (item->kind == ITEM_NEW_AXIS) {
            add_axis(part, -1, 0, 1);
        } else if (item->kind == ITEM_ELLIPSIS) {
            for (int left = rank_of(x) - items->consuming; left > 0; left--, axis++)
                add_axis(part, axis, 1, x->dims[axis]);
        } else if (item->kind == ITEM_RANGE) {
            add_range(part, axis, x->dims[axis], item);
            axis++;
        } else {
            int64_t index = item->numbers[0], length = x->dims[axis];
            if (index < -length || index >= length)
                return FAIL_FALSE(IVYC_ERROR_INDEX,
                                  "index %" PRId64 " is out of range for axis %d of shape %s",
                                  index, axis, SHAPE_TEXT(x));
            part->map.start[axis++] = index < 0 ? index + length : index;
        }
    }
    for (; axis < rank_of(x); axis++) add_axis(part, axis, 1, x->dims[axis]);
    return check_shape(as_ints(&part->shape));
}

bool select_by_text(const ivyc_tensor *x, const char *format, va_list arguments,
                    struct selection *part) {
    if (!format) return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the index text is NULL");
    char text[LONGEST_TEXT + 1];
    int length = vsnprintf(text, sizeof text, format, arguments);
    if (length < 0 || length > LONGEST_TEXT)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the index text is longer than %d characters",
                          LONGEST_TEXT);
    struct items items;
    return parse(text, &items) && select_items(x, text, &items, part);
}

IVYC_PRINTF(2, 0)
static const ivyc_tensor *slice(const ivyc_tensor *x, const char *index, va_list arguments) {
    struct selection part;
    return select_by_text(x, index, arguments, &part) ? view_of(x, &part.map, as_ints(&part.shape))
                                                      : NULL;
}

ivyc_tensor *ivyc_slice(const ivyc_tensor *x, const char *index, ...) {
    va_list arguments;
    va_start(arguments, index);
    ivyc_tensor *result = TENSOR_CALL(slice(x, index, arguments), x);
    va_end(arguments);
    return result;
}

const ivyc_tensor *fit_to_part(const ivyc_tensor *value, const ivyc_tensor *x, ivyc_ints shape) {
    const ivyc_tensor *trimmed = conform(value, x);
    while (trimmed && rank_of(trimmed) > shape.count && trimmed->dims[0] == 1)
        trimmed = entry_along(trimmed, 0, 0);
    const ivyc_tensor *fitted = broadcast(trimmed, shape);
    if (trimmed && !fitted && this_thread.status == IVYC_ERROR_SHAPE)
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "shape %s does not broadcast to %s, the part selected from shape %s",
                         SHAPE_TEXT(value), TEXT(shape), SHAPE_TEXT(x));
    return fitted;
}

IVYC_PRINTF(3, 0)
static const ivyc_tensor *set_slice(const ivyc_tensor *x, const ivyc_tensor *value,
                                    const char *index, va_list arguments) {
    struct selection part;
    if (!x || !select_by_text(x, index, arguments, &part)) return NULL;
    return set_view(x, &part.map, fit_to_part(value, x, as_ints(&part.shape)));
}

ivyc_tensor *ivyc_set_slice(const ivyc_tensor *x, const ivyc_tensor *value, const char *index,
                            ...) {
    va_list arguments;
    va_start(arguments, index);
    ivyc_tensor *result = TENSOR_CALL(set_slice(as_tensor(x), value, index, arguments), x, value);
    va_end(arguments);
    return result;
}
