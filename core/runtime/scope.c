#include "core/runtime/call.h"

void scope_close(int depth) {
    ivyc_tensor *x = this_thread.newest_owned;
    while (x && x->listed >= depth) {
        ivyc_tensor *older = x->older;
        if (x->owner >= depth)
            tensor_free(x);
        else if (x->owner == 0)
            scope_disown(x);
        else
            x->listed = depth - 1;
        x = older;
    }
    this_thread.scope_depth = depth - 1;
}

static bool check_open(const char *function, ivyc_scope scope) {
    bool replaced = scope.depth > 0 && scope.depth < CHECKED_SCOPES &&
                    scope.serial != this_thread.scope_serials[scope.depth];
    if (scope.depth > this_thread.scope_floor && scope.depth <= this_thread.scope_depth &&
        !replaced)
        return true;
    bool outside = !replaced && scope.depth > 0 && scope.depth <= this_thread.scope_floor;
    ivyc_fail(IVYC_ERROR_ARGUMENT, "%s: the scope %s", function,
              outside ? "was opened outside this callback" : "is not open on this thread");
    return false;
}

ivyc_scope ivyc_scope_begin(void) {
    int depth = ++this_thread.scope_depth;
    return (ivyc_scope){depth, depth < CHECKED_SCOPES ? ++this_thread.scope_serials[depth] : 0};
}

void ivyc_scope_end(ivyc_scope scope) {
    if (check_open("scope_end", scope)) scope_close(scope.depth);
}

void ivyc_scope_clear(ivyc_scope scope, ivyc_tensor *const *survivors, int count) {
    if (!check_open("scope_clear", scope)) return;
    if (count > 0 && !survivors) {
        ivyc_fail(IVYC_ERROR_ARGUMENT, "scope_clear: the list of %d survivors is NULL", count);
        return;
    }
    /* Survivors leave the list, chained through `newer`, and rejoin it afterwards. */
    ivyc_tensor *spared = NULL;
    for (int i = 0; i < count; i++) {
        ivyc_tensor *x = survivors[i];
        if (!x || owner_here(x) < scope.depth) continue;
        scope_disown(x);
        x->newer = spared;
        spared = x;
    }
    scope_close(scope.depth);
    this_thread.scope_depth = scope.depth;
    while (spared) {
        ivyc_tensor *next = spared->newer;
        scope_adopt(spared);
        spared = next;
    }
}

ivyc_tensor *ivyc_escape(ivyc_tensor *x) {
    if (x && x->flags & TENSOR_FREED && STATUS_CALL(IVYC_OK, x) != IVYC_OK) return NULL;
    if (!x || owner_here(x) == 0 || x->owner != this_thread.scope_depth) return x;
    /* Out of a callback, it passes the library's own scopes too, and reaches the user's next. */
    x->owner = x->owner == this_thread.scope_floor ? this_thread.scope_around_call : x->owner - 1;
    if (x->owner == 0) scope_disown(x);
    return x;
}

ivyc_tensor *ivyc_keep(ivyc_tensor *x) {
    if (x && x->flags & TENSOR_FREED && STATUS_CALL(IVYC_OK, x) != IVYC_OK) return NULL;
    if (!x || !check_not_in_foreign_scope("keep", x)) return NULL;
    scope_disown(x);
    return x;
}
