/* Which names an exported function may have. */
#include "core/export/interface.h"
#include "core/export/words.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <string.h>

/* Of C and C++, up to 2023. */
static const char keywords[] =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr "
    "constinit continue decltype default delete do double dynamic_cast else enum explicit export "
    "extern false float for friend goto if inline int long mutable namespace new noexcept not "
    "not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires "
    "restrict return short signed sizeof static static_assert static_cast struct switch template "
    "this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned "
    "using virtual void volatile wchar_t while xor xor_eq";

/* Besides the libraries' functions: macros, types, and headers that NAME.h would hide. */
static const char library_names[] =
    "main std linux unix math string strings stdint stdbool stddef features casadi_int NULL NAN "
    "INFINITY errno assert alloca offsetof fpclassify isfinite isnormal isgreater isgreaterequal "
    "isless islessequal islessgreater isunordered issignaling issubnormal iszero iscanonical "
    "iseqsig signbit math_errhandling size_t ptrdiff_t locale_t float_t double_t";

/* The beginnings of more of those. */
static const char library_prefixes[] = "M_ FP_ HUGE_VAL MATH_ERR SNAN";
static const char integer_prefixes[] = "int uint INT UINT SIZE_ PTRDIFF_ WCHAR_ WINT_ SIG_ATOMIC_";
static const char *const integer_suffixes[] = {"_t", "_MIN", "_MAX", "_C", "_WIDTH"};

static bool is_listed(const char *name, const char *list, bool as_prefix) {
    FOR_EACH_WORD(word, ((struct phrase){list, list + strlen(list)}))
        if (as_prefix ? strncmp(name, word.start, (size_t)phrase_length(word)) == 0
                      : is_word(word, name))
            return true;
    return false;
}

static bool is_of_stdint(const char *name) {
    const char *suffix = strrchr(name, '_');
    for (size_t i = 0; suffix && i < sizeof integer_suffixes / sizeof *integer_suffixes; i++)
        if (strcmp(suffix, integer_suffixes[i]) == 0)
            return is_listed(name, integer_prefixes, true);
    return false;
}

/* A search of libm goes on into libc. */
static bool find_in_libraries(const char *name, bool *found) {
    void *libm = dlopen(LIBM_SO, RTLD_LAZY);
    if (!libm) return FAIL_FALSE(IVYC_ERROR_MEMORY, "cannot search " LIBM_SO " for the name");
    *found = dlsym(libm, name) != NULL;
    (void)dlerror();
    dlclose(libm);
    return true;
}

bool check_export_name(const char *name) {
    if (!name) return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the name is NULL");
    size_t length = strlen(name);
    bool is_identifier = length > 0 && name[0] != '_' && (name[0] < '0' || name[0] > '9'),
         is_taken = false;
    for (size_t i = 0; i < length; i++) is_identifier &= is_word_character(name[i]);
    if (!is_identifier || length > LONGEST_NAME)
        return FAIL_FALSE(
            IVYC_ERROR_ARGUMENT,
            "the name '%.*s' is not allowed; use a C identifier of up to %d letters, digits and "
            "underscores, starting with a letter",
            LONGEST_NAME, name, LONGEST_NAME);
    if (is_listed(name, keywords, false))
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "the name '%s' is a keyword of C or C++; choose another", name);
    if (!find_in_libraries(name, &is_taken)) return false;
    is_taken |= is_listed(name, library_names, false) || is_listed(name, library_prefixes, true) ||
                is_of_stdint(name);
    return !is_taken ||
           FAIL_FALSE(
               IVYC_ERROR_ARGUMENT,
               "the name '%s' belongs to libm, the C library or the compiler; choose another",
               name);
}
