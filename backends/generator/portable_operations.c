/* The operations with their types written out, since C99 and C++ share no type-generic math. */
#include "backends/generator/portable.h"

#include <ctype.h>
#include <string.h>

static const struct {
    const char *typing, *real, *whole;
    int operands;
} operations[] = {
#define IVYC_OPERATION(code, NAME, name, operands, typing, real, whole)                            \
    [code] = {#typing, #real, #whole, operands},
#include <ivyc/operations.h>
};

/* The body stands in parentheses. Only a math function's name has a parenthesis right after it. */
static void write_statements(FILE *out, const char *body, ivyc_dtype dtype) {
    for (const char *at = body + 1; at[1]; at++) {
        bool is_word = !isalnum((unsigned char)at[-1]) && !isalnum((unsigned char)at[1]);
        if (*at == '(' && isalnum((unsigned char)at[-1]) && dtype == IVYC_FLOAT32) fputc('f', out);
        if (is_word && *at == 'T')
            fputs(value_type(dtype), out);
        else if (is_word && *at == 'U')
            fputs(dtype_bytes(dtype) > 4 ? "u64" : "u32", out);
        else
            fputc(*at, out);
        if (*at == ';' && at[1] == ' ') fputs("\n   ", out);
    }
}

static void write_one(FILE *out, ivyc_operation op, ivyc_dtype dtype) {
    const char *type = value_type(dtype),
               *body = is_float(dtype) ? operations[op].real : operations[op].whole;
    if (strcmp(body, "()") == 0) return;
    fprintf(out, "static inline %s ", strcmp(operations[op].typing, "TEST") == 0 ? "bool" : type);
    write_operation_name(out, op, dtype);
    for (int i = 0; i < operations[op].operands; i++)
        fprintf(out, "%s%s %c", i ? ", " : "(", i == 0 && op == IVYC_OP_WHERE ? "bool" : type,
                'a' + i);
    fputs(strchr(body, 'a') ? ") {\n    " : ") {\n    (void)a;\n    ", out);
    write_statements(out, body, dtype);
    fputs("\n}\n\n", out);
}

void write_portable_operations(FILE *out) {
    for (int op = 0; op < IVYC_OP_COUNT; op++)
        for (int dtype = 1; dtype < DTYPE_LIMIT; dtype++)
            if (computes(dtype)) write_one(out, op, dtype);
}
