/* Calls of kernels, and the copies and casts that are made of them. */
#include "backends/generator/portable.h"
#include "core/export/steps.h"

#include <inttypes.h>

void write_kernel(struct function *f, const struct kernel *kernel, const struct place *buffers) {
    struct text text;
    if (!text_begin(f->listing, &text)) return;
    bool may_fail = kernel->num_checks > 0;
    fprintf(text.out, "APART %s @", may_fail ? "int" : "void");
    write_portable_kernel(text.out, kernel);
    struct name name = add_definition(f->listing, "kernel", &text);
    fprintf(start_line(f), "%s%s", may_fail ? CHECKED_START : "", name.text);
    for (int i = 0; i < kernel->num_buffers; i++)
        fprintf(f->text.out, "%s%s", i ? ", " : "(", buffers[i].text);
    fputs(may_fail ? ")" CHECKED_END : ");\n", f->text.out);
}

static struct place first_element(const struct place *base, const ivyc_view *view) {
    return place_after(base, view->offset * view->item_size);
}

void write_copy(struct function *f, const struct place *to, const ivyc_view *to_view,
                const struct place *from, const ivyc_view *from_view, int fold) {
    struct kernel_term load = {.kind = TERM_LOAD, .dtype = from_view->dtype};
    struct kernel_store store = {.fold = fold, .dtype = to_view->dtype, .access.buffer = 1};
    struct kernel kernel = {.shape = {1},
                            .num_buffers = 2,
                            .num_terms = 1,
                            .num_stores = 1,
                            .terms = &load,
                            .stores = &store};
    if (from_view->count == 0) return;
    for (int axis = 0; axis < from_view->rank; axis++) {
        if (from_view->shape[axis] == 1) continue;
        bool is_folded = to_view->shape[axis] == 1;
        kernel.reduced |= (unsigned)is_folded << kernel.rank;
        load.access.strides[kernel.rank] = from_view->strides[axis];
        store.access.strides[kernel.rank] = is_folded ? 0 : to_view->strides[axis];
        kernel.shape[kernel.rank++] = from_view->shape[axis];
    }
    kernel.rank += kernel.rank == 0;
    write_kernel(f, &kernel,
                 (struct place[]){first_element(from, from_view), first_element(to, to_view)});
}

struct place dense_place_of(struct function *f, const struct place *base, const ivyc_view *view) {
    if (view->dense) return first_element(base, view);
    int64_t strides[MAX_RANK], stride = 1;
    for (int axis = view->rank - 1; axis >= 0; stride *= view->shape[axis--])
        strides[axis] = stride;
    ivyc_view dense = *view;
    dense.offset = 0;
    dense.strides = strides;
    struct place copy = take_block(f, view->count, (size_t)view->item_size);
    write_copy(f, &copy, &dense, base, view, NO_FOLD);
    return copy;
}

struct name public_type(ivyc_dtype dtype) {
    struct name name;
    if (computes_in_float(dtype))
        (void)snprintf(name.text, sizeof name.text, "%s", value_type(dtype));
    else
        (void)snprintf(name.text, sizeof name.text, "%sint%d_t",
                       is_signed(dtype) && !is_half(dtype) ? "" : "u", 8 * dtype_bytes(dtype));
    return name;
}

/* Toward zero, saturating, and 0 for NaN. */
static void write_saturated(FILE *out, ivyc_dtype to) {
    int bits = 8 * dtype_bytes(to);
    const char *sign = is_signed(to) ? "" : "U";
    fprintf(out, "x >= (double)%sINT%d_MAX ? %sINT%d_MAX : ", sign, bits, sign, bits);
    if (is_signed(to))
        fprintf(out, "x <= (double)INT%d_MIN ? INT%d_MIN : x != x ? 0 : ", bits, bits);
    else
        fputs("!(x > 0) ? 0 : ", out);
    fprintf(out, "(%s)x", public_type(to).text);
}

void write_cast(struct function *f, const struct place *to, ivyc_dtype to_dtype,
                const struct place *from, ivyc_dtype from_dtype, int64_t count) {
    struct text text;
    if (to_dtype == from_dtype) write_memcpy(f, to, from, (size_t)(count * dtype_bytes(to_dtype)));
    if (to_dtype == from_dtype || count == 0 || !text_begin(f->listing, &text)) return;
    struct name source = public_type(from_dtype), target = public_type(to_dtype);
    bool is_real = is_float(from_dtype);
    fprintf(text.out,
            "APART void @(const %s *from, %s *to, i64 count) {\n"
            "    for (i64 i = 0; i < count; i++) {\n",
            source.text, target.text);
    if (is_half(from_dtype))
        fprintf(text.out, "        const double x = decode_half(from[i], %d);\n",
                fraction_bits(from_dtype));
    else
        fprintf(text.out, "        const %s x = from[i];\n", is_real ? "double" : source.text);
    fprintf(text.out, "        to[i] = (%s)(", target.text);
    if (is_half(to_dtype))
        fprintf(text.out, "encode_half((double)x, %d)", fraction_bits(to_dtype));
    else if (is_real && dtype_facts[to_dtype].kind == KIND_INTEGER)
        write_saturated(text.out, to_dtype);
    else
        fputs(to_dtype == IVYC_BOOL ? "x != 0" : "x", text.out);
    fputs(");\n    }\n}\n", text.out);
    write_line(f, "%s((%s *)(%s), (%s *)(%s), %" PRId64 ");",
               add_definition(f->listing, "cast", &text).text, source.text, from->text, target.text,
               to->text, count);
}
