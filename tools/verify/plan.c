#include "tools/verify/plan.h"

#include "tools/verify/large.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Arguments that only a slot can find fault with. They follow the function's own cases. The
 * indices are one too high, one too low, a few among many, and right only if cut to 32 bits.
 * Each function here has one result. */
static const struct refusal {
    const char *function, *cases;
    ivyc_status status;
} refusals[] = {
    {"gather_nd",
     "x[4] i[1,1]:4:5|x[4] i[1,1]:-5:-4|x[4,3] i[67,1]:0:5|x[4] i[1,1]:4294967296:4294967297|"
     "x[4,3] i[1,2]:3:4",
     IVYC_ERROR_INDEX},
    {"scatter_nd",
     "i[1,1]:4:5 x[1] (4) 0|i[1,1]:-5:-4 x[1] (4) 1|i[67,1]:0:5 x[67,3] (4,3) 2|"
     "i[1,1]:4294967296:4294967297 x[1] (4) 3|i[1,2]:3:4 x[1] (4,3) 0",
     IVYC_ERROR_INDEX},
    {"gather", "x[3,4] i[1]:4:5 1|x[4,3] i[1]:-5:-4 0", IVYC_ERROR_INDEX},
    {"gather_flat", "x[2,2] i[1]:4:5|x[2,2] i[1]:-5:-4", IVYC_ERROR_INDEX},
    {"dynamic_slice", "x[4] i[]:3:4 2 0|x[4] i[]:-1:0 2 0|x[3,4] i[]:-5:-4 1 1", IVYC_ERROR_INDEX},
    {"set_dynamic_slice", "x[4] x[2] i[]:3:4 0|x[4] x[2] i[]:-1:0 0|x[3,4] x[] i[]:-5:-4 1",
     IVYC_ERROR_INDEX},
    {"scatter_flat", "i[1]:4:5 x[1] 4 0|i[1]:-5:-4 x[1] 4 3", IVYC_ERROR_INDEX},
    {"cross_entropy", "x[2,4] i[2]:4:5|x[2,4] i[2]:-5:-4", IVYC_ERROR_INDEX},
    {"one_hot", "i[1]:4:5 4|i[1]:-5:-4 4", IVYC_ERROR_INDEX},
    {"inv", "x[2,2]:0:0|x[3,9,9]:0:0", IVYC_ERROR_NUMERICAL},
    {"solve", "x[2,2]:0:0 x[2,1]", IVYC_ERROR_NUMERICAL},
    {"cholesky", "x[2,2]:-2:-1|x[3,9,9]:0:0", IVYC_ERROR_NUMERICAL},
};

static const char *const layout_names[LAYOUTS] = {
    [DENSE] = "dense", [STRIDED] = "strided", [SHIFTED] = "shifted", [REPEATED] = "repeated"};
static const char *const spoiler_names[SPOILERS] = {"finite", "nan", "infinity"};
static const char *const form_names[FORMS] = {[VALUES] = "values",
                                              [GRADIENTS] = "gradients",
                                              [COMPILED] = "compiled",
                                              [EXPORTED] = "exported",
                                              [EXPORTED_GRADIENTS] = "exported-gradients"};

struct check_walk {
    const struct selection *selection;
    check_visitor *visit;
    void *user;
    long *chosen; /* how many checks have been */
    struct check check;
    int case_number;
    const char *sampled_case;
    ivyc_dtype sampled_dtype;
};

/* The elements in a case's tensors, read from its text. */
static long count_elements(const char *text) {
    long total = 0;
    for (text += strcspn(text, "[|"); *text == '['; text += strcspn(text, "[|")) {
        long product = 1;
        for (char *end; *text != ']' && text[1] != ']'; text = end)
            product *= strtol(text + 1, &end, 10);
        total += product;
        text++;
    }
    return total;
}

/* The largest is the likeliest to reach both the body and the tail of a loop. Of equals, the last,
 * since lists start with their trivial cases. */
static const char *largest_case(const char *cases) {
    const char *largest = cases;
    for (const char *text = cases; text; text = next_case(text))
        if (count_elements(text) >= count_elements(largest)) largest = text;
    return largest;
}

static ivyc_dtype usual_dtype(unsigned types) {
    return types & TYPE(FLOAT32) ? IVYC_FLOAT32 : (ivyc_dtype)__builtin_ctz(types);
}

/* ref takes long over these, so only float32 has every form. */
static bool large_form_applies(const struct check *check) {
    bool is_usual = check->dtype == IVYC_FLOAT32, is_finite = check->spoiler == FINITE;
    if (check->form == GRADIENTS)
        return check->large->has_gradients &&
               (is_usual || (is_finite && check->dtype == IVYC_FLOAT64));
    if (is_half(check->dtype) && !check->large->identities)
        return check->form == VALUES && is_finite;
    return check->form == VALUES ||
           (check->form == COMPILED && is_usual && is_finite && !check->large->identities);
}

static bool form_applies(const struct check *check) {
    if (check->large) return large_form_applies(check);
    unsigned traits = check->function->traits;
    bool is_traced = check->form == COMPILED || is_exported(check->form);
    if (is_traced && (traits & EAGER_ONLY || check->layout != DENSE)) return false;
    if (is_of_gradients(check->form))
        return !(traits & NO_GRADIENT) && FLOATS & 1U << check->dtype && check->refusal == IVYC_OK;
    return true;
}

static bool is_chosen(const struct check_walk *walk, const char *name) {
    const struct selection *selection = walk->selection;
    const struct check *check = &walk->check;
    bool sampled = check->form != COMPILED || selection->all_compiled || check->large ||
                   (check->arguments == walk->sampled_case && check->dtype == walk->sampled_dtype);
    for (int i = 0; i < selection->num_names; i++) {
        const char *chosen = selection->names[i];
        size_t length = strlen(chosen);
        if (strncmp(name, chosen, length) == 0 && (!name[length] || name[length] == '/') &&
            (sampled || strchr(chosen, '/')))
            return true;
    }
    return sampled && selection->num_names == 0;
}

static void visit_forms(struct check_walk *walk) {
    struct check *check = &walk->check;
    for (check->form = VALUES; check->form < FORMS; check->form++) {
        if (is_exported(check->form) != walk->selection->exported || !form_applies(check)) continue;
        char name[CHECK_NAME_BYTES];
        (void)snprintf(name, sizeof name, "%s/%d/%s/%s/%s", check->function->name,
                       walk->case_number, ivyc_dtype_name(check->dtype),
                       check->large ? spoiler_names[check->spoiler] : layout_names[check->layout],
                       form_names[check->form]);
        int every = walk->selection->every;
        if (is_chosen(walk, name) && (every == 0 || (*walk->chosen)++ % every == 0))
            walk->visit(check, name, walk->user);
    }
}

static void visit_cases(struct check_walk *walk, const char *cases, ivyc_status refusal) {
    struct check *check = &walk->check;
    check->refusal = refusal;
    for (check->arguments = cases; check->arguments;
         check->arguments = next_case(check->arguments)) {
        walk->case_number++;
        for (int dtype = 1; dtype < DTYPE_LIMIT; dtype++) {
            if (!((check->large ? check->large->types : check->function->types) & 1U << dtype))
                continue;
            check->dtype = (ivyc_dtype)dtype;
            if (check->large) {
                for (check->spoiler = FINITE; check->spoiler < SPOILERS; check->spoiler++)
                    visit_forms(walk);
                continue;
            }
            /* Repeating the first row could drop the very values that must be refused. */
            enum layout end = refusal == IVYC_OK ? LAYOUTS : REPEATED;
            for (check->layout = DENSE; check->layout < end; check->layout++) visit_forms(walk);
        }
    }
}

static void visit_own_cases(struct check_walk *walk) {
    const struct function *function = walk->check.function;
    visit_cases(walk, function->cases, IVYC_OK);
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++)
        if (strcmp(refusals[i].function, function->name) == 0)
            visit_cases(walk, refusals[i].cases, refusals[i].status);
}

static void visit_large_cases(struct check_walk *walk) {
    struct check *check = &walk->check;
    for (check->large = large_functions; check->large->name; check->large++)
        if (strcmp(check->large->name, check->function->name) == 0)
            visit_cases(walk, check->large->cases, IVYC_OK);
}

void visit_checks(const struct selection *selection, check_visitor *visit, void *user) {
    long chosen = 0;
    for (const struct module *module = modules; module->name; module++)
        for (const struct function *function = module->functions; function->name; function++) {
            struct check_walk walk = {.selection = selection,
                                      .visit = visit,
                                      .user = user,
                                      .chosen = &chosen,
                                      .check = {.module = module, .function = function},
                                      .sampled_case = largest_case(function->cases),
                                      .sampled_dtype = usual_dtype(function->types)};
            (selection->large ? visit_large_cases : visit_own_cases)(&walk);
        }
}
