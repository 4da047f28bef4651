#include "core/files/npy_header.h"

#include "core/files/input.h"
#include "core/runtime/dtype.h"

#include <inttypes.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_BYTES = sizeof MAGIC - 1, VERSION_END = MAGIC_BYTES + 2, DATA_ALIGNMENT = 64 };

/* Each follows a character for the byte order. */
static const char *const type_codes[DTYPE_LIMIT] = {
    [IVYC_BOOL] = "b1",   [IVYC_INT8] = "i1",    [IVYC_INT16] = "i2",   [IVYC_INT32] = "i4",
    [IVYC_INT64] = "i8",  [IVYC_UINT8] = "u1",   [IVYC_UINT16] = "u2",  [IVYC_UINT32] = "u4",
    [IVYC_UINT64] = "u8", [IVYC_FLOAT16] = "f2", [IVYC_FLOAT32] = "f4", [IVYC_FLOAT64] = "f8",
};

/* A stretch of bytes that need not end in a NUL. */
struct text {
    const char *start;
    size_t length;
};

/* The arguments of "%.*s". */
#define QUOTED(text) (int)((text).length < 40 ? (text).length : 40), (text).start

static bool starts_with(struct text text, const char *prefix) {
    return text.length >= strlen(prefix) && memcmp(text.start, prefix, strlen(prefix)) == 0;
}

static bool equals(struct text text, const char *word) {
    return text.length == strlen(word) && starts_with(text, word);
}

static struct text after(struct text text, size_t count) {
    return (struct text){text.start + count, text.length - count};
}

bool npy_parse_preamble(const unsigned char *bytes, size_t length, const char *path,
                        struct npy_preamble *preamble) {
    if (memcmp(bytes, MAGIC, length < MAGIC_BYTES ? length : MAGIC_BYTES) != 0)
        return MALFORMED(path, "not a .npy file: it does not start with NumPy's magic string");
    if (length >= VERSION_END) {
        int major = bytes[MAGIC_BYTES], minor = bytes[MAGIC_BYTES + 1];
        if (major < 1 || major > 3 || minor != 0)
            return MALFORMED(path, "format version %d.%d is not 1.0, 2.0 or 3.0", major, minor);
        int field_bytes = major == 1 ? 2 : 4;
        preamble->size = VERSION_END + field_bytes;
        if (length >= (size_t)preamble->size) {
            preamble->header_length = from_little_endian(bytes + VERSION_END, field_bytes);
            return true;
        }
    }
    return MALFORMED(path, "truncated: it has only %zu bytes", length);
}

struct parser {
    struct text rest;
    size_t length;
    const char *path;
};

static bool expected(const struct parser *parser, const char *what) {
    return MALFORMED(parser->path, "expected %s at byte %zu of the header", what,
                     parser->length - parser->rest.length);
}

/* The next character, or NUL at the end. */
static int peek(const struct parser *parser) {
    return parser->rest.length > 0 ? (unsigned char)*parser->rest.start : '\0';
}

static bool is_among(int character, const char *set) { return character && strchr(set, character); }

static void advance(struct parser *parser, size_t count) {
    parser->rest = after(parser->rest, count);
}

static void skip_spaces(struct parser *parser) {
    while (is_among(peek(parser), " \t\r\n")) advance(parser, 1);
}

/* Moves past a token, if it comes next. */
static bool take(struct parser *parser, const char *token) {
    skip_spaces(parser);
    if (!starts_with(parser->rest, token)) return false;
    advance(parser, strlen(token));
    return true;
}

/* No key or plain type has an escape. */
static bool parse_string(struct parser *parser, struct text *string) {
    skip_spaces(parser);
    int quote = peek(parser);
    if (!is_among(quote, "'\"")) return expected(parser, "a string");
    advance(parser, 1);
    const char *end = memchr(parser->rest.start, quote, parser->rest.length);
    if (!end) return expected(parser, "a string that ends");
    *string = (struct text){parser->rest.start, (size_t)(end - parser->rest.start)};
    advance(parser, string->length + 1);
    return true;
}

static const char *name_of_foreign_type(struct text code) {
    static const struct {
        const char *prefix, *name;
    } foreign[] = {
        {"O", "Python objects"}, {"S", "strings"},         {"a", "strings"},
        {"U", "strings"},        {"c", "complex numbers"}, {"f12", "long doubles"},
        {"f16", "long doubles"}, {"M", "dates"},           {"m", "time spans"},
        {"V", "raw records"},
    };
    for (size_t i = 0; i < sizeof foreign / sizeof *foreign; i++)
        if (starts_with(code, foreign[i].prefix)) return foreign[i].name;
    return "an unknown type";
}

static bool parse_descr(struct parser *parser, struct npy_header *header) {
    if (take(parser, "["))
        return REFUSE_FILE(IVYC_ERROR_DTYPE, parser->path,
                           "a structured array cannot be loaded; save each field by itself");
    struct text descr;
    if (!parse_string(parser, &descr)) return false;
    struct text code = after(descr, descr.length > 0 && is_among(*descr.start, "<>|=") ? 1 : 0);
    header->big_endian =
        starts_with(descr, ">") || (HOST_IS_BIG_ENDIAN && !starts_with(descr, "<"));
    for (header->dtype = 1; is_dtype(header->dtype); header->dtype++)
        if (type_codes[header->dtype] && equals(code, type_codes[header->dtype])) return true;
    return REFUSE_FILE(IVYC_ERROR_DTYPE, parser->path, "an array of %s ('%.*s') cannot be loaded",
                       name_of_foreign_type(code), QUOTED(descr));
}

static bool parse_order(struct parser *parser, struct npy_header *header) {
    header->column_major = take(parser, "True");
    return header->column_major || take(parser, "False") || expected(parser, "True or False");
}

static bool parse_length(struct parser *parser, int64_t *length) {
    static const char digits[] = "0123456789";
    skip_spaces(parser);
    if (!is_among(peek(parser), digits)) return expected(parser, "a non-negative length");
    for (*length = 0; is_among(peek(parser), digits); advance(parser, 1))
        if (__builtin_mul_overflow(*length, 10, length) ||
            __builtin_add_overflow(*length, peek(parser) - '0', length))
            return MALFORMED(parser->path, "a length in the shape overflows");
    if (peek(parser) == 'L') advance(parser, 1); /* Python 2 wrote 3L */
    return true;
}

static bool parse_shape(struct parser *parser, struct npy_header *header) {
    if (!take(parser, "(")) return expected(parser, "a tuple");
    while (!take(parser, ")")) {
        int64_t length = 0;
        if (!parse_length(parser, &length)) return false;
        if (header->shape.count == MAX_RANK)
            return REFUSE_FILE(IVYC_ERROR_SHAPE, parser->path, "the rank is over the limit of %d",
                               MAX_RANK);
        dims_add(&header->shape, length);
        /* (3) is no tuple. */
        if (!take(parser, ","))
            return (header->shape.count > 1 && take(parser, ")")) || expected(parser, "a comma");
    }
    return true;
}

static const struct {
    const char *key;
    bool (*parse)(struct parser *parser, struct npy_header *header);
} fields[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};
enum { NUM_FIELDS = sizeof fields / sizeof *fields };

static bool parse_field(struct parser *parser, bool *seen, struct npy_header *header) {
    struct text key;
    if (!parse_string(parser, &key)) return false;
    if (!take(parser, ":")) return expected(parser, "a colon");
    for (int i = 0; i < NUM_FIELDS; i++) {
        if (!equals(key, fields[i].key)) continue;
        if (seen[i]) return MALFORMED(parser->path, "the header has '%s' twice", fields[i].key);
        seen[i] = true;
        return fields[i].parse(parser, header);
    }
    return MALFORMED(parser->path, "the header has the unknown key '%.*s'", QUOTED(key));
}

static bool parse_dict(struct parser *parser, struct npy_header *header) {
    bool seen[NUM_FIELDS] = {false};
    if (!take(parser, "{")) return expected(parser, "a dict");
    while (!take(parser, "}")) {
        if (!parse_field(parser, seen, header)) return false;
        if (take(parser, "}")) break;
        if (!take(parser, ",")) return expected(parser, "a comma");
    }
    skip_spaces(parser);
    if (parser->rest.length > 0) return expected(parser, "only spaces");
    for (int i = 0; i < NUM_FIELDS; i++)
        if (!seen[i]) return MALFORMED(parser->path, "the header has no '%s'", fields[i].key);
    return true;
}

bool npy_parse_header(const char *text, size_t length, int64_t data_bytes, const char *path,
                      struct npy_header *header) {
    *header = (struct npy_header){0};
    if (!parse_dict(&(struct parser){{text, length}, length, path}, header)) return false;
    ivyc_ints shape = as_ints(&header->shape);
    if (!check_shape(shape)) return MALFORMED(path, "the size of shape %s overflows", TEXT(shape));
    int64_t needed = ints_product(shape) * dtype_facts[header->dtype].size;
    return needed == data_bytes ||
           MALFORMED(path,
                     "%s: shape %s of %s takes %" PRId64 " bytes, but %" PRId64
                     " follow the header",
                     needed > data_bytes ? "truncated" : "trailing bytes", TEXT(shape),
                     dtype_facts[header->dtype].name, needed, data_bytes);
}

struct npy_start npy_start_for(ivyc_dtype dtype, ivyc_ints shape) {
    struct ints_text tuple = ints_text(shape);
    char dict[sizeof tuple + 64];
    int length =
        snprintf(dict, sizeof dict, "{'descr': '%c%s', 'fortran_order': False, 'shape': %.*s%s), }",
                 dtype_facts[dtype].size == 1 ? '|' : '<', type_codes[dtype],
                 (int)strlen(tuple.text) - 1, tuple.text, shape.count == 1 ? "," : "");
    /* Version 1.0 has room for any shape. Spaces and a newline align the data. */
    int preamble = VERSION_END + 2;
    int padded = ((preamble + length) / DATA_ALIGNMENT + 1) * DATA_ALIGNMENT - preamble;
    struct npy_start start;
    start.length = (size_t)snprintf(start.bytes, sizeof start.bytes, MAGIC "%c%c%c%c%-*s\n", 1, 0,
                                    padded & 0xFF, padded >> 8, padded - 1, dict);
    return start;
}
