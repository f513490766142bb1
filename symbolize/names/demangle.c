#include "symbolize/names/demangle.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdint.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* Or libiberty declares its own. */
#include <libiberty/demangle.h>

#include "base/memory.h"
#include "base/rust_name.h"
#include "base/text.h"

/* Mangled names refer back to their own parts, so a short one can stand for terabytes of text. */
enum {
    MAX_MANGLED_LENGTH = 4096,
    MAX_DEMANGLED_LENGTH = 8192,
    MAX_EXPANDED_COMPONENTS = 100000,
    MAX_TEMPLATE_COPIES = 16384,
    MAX_BINDER_DIGITS = 3,
};

struct output {
    char text[MAX_DEMANGLED_LENGTH + sizeof "..."];
    size_t length;
    jmp_buf when_full;
};

static bool ends_with(const char *text, size_t length, const char *suffix)
{
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && memcmp(text + length - suffix_length, suffix, suffix_length) == 0;
}

bool symbol_is_mangled(const char *symbol)
{
    return text_starts_with(symbol, "_Z") || text_starts_with(symbol, "_R");
}

static size_t without_last_suffix(const char *symbol, size_t length)
{
    static const char *const plain[] = {".cold", ".localalias"};
    static const char *const numbered[] = {".constprop", ".isra",   ".part",        ".cold",       ".lto_priv", ".llvm",
                                           ".clone",     ".__uniq", ".specialized", ".localalias", ".__part"};
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        if (ends_with(symbol, length, plain[i]))
            return length - strlen(plain[i]);
    }
    size_t digits = length;
    while (digits && isdigit((unsigned char)symbol[digits - 1]))
        digits--;
    if (digits == length || !ends_with(symbol, digits, "."))
        return length;
    size_t dot = digits - 1;
    for (size_t i = 0; i < COUNT_OF(numbered); i++) {
        if (ends_with(symbol, dot, numbered[i]))
            return dot - strlen(numbered[i]);
    }
    /* A bare number tells static functions apart, but in Go's "main.init.0" it is part of the name. */
    return memchr(symbol, '.', dot) ? length : dot;
}

size_t symbol_stem_length(const char *symbol)
{
    size_t length = strnlen(symbol, MAX_DEMANGLED_LENGTH);
    const char *version = memchr(symbol, '@', length);
    if (version && version != symbol)
        length = (size_t)(version - symbol);
    for (size_t shorter; (shorter = without_last_suffix(symbol, length)) && shorter < length;)
        length = shorter;
    return length;
}

static void output_append(const char *text, size_t length, void *context)
{
    struct output *output = context;
    size_t room = MAX_DEMANGLED_LENGTH - output->length, taken = length < room ? length : room;
    memcpy(output->text + output->length, text, taken);
    output->length += taken;
    output->text[output->length] = '\0';
    if (taken < length) {
        memcpy(output->text + output->length, "...", sizeof "...");
        longjmp(output->when_full, 1); /* libiberty has no other way to be stopped. */
    }
}

/* libiberty counts through the lifetimes of a Rust `for<...>` even where it prints nothing. Overwrites the letter that
 * starts whatever looks like a huge one, and returns whether there was any. */
static bool mask_huge_binders(char *symbol, char mask)
{
    bool has_any = false;
    for (char *binder = strchr(symbol + 1, 'G'); binder; binder = strchr(binder + 1, 'G')) {
        size_t digits = 0;
        while (isalnum((unsigned char)binder[1 + digits]))
            digits++;
        if (strchr("FD", binder[-1]) && digits > MAX_BINDER_DIGITS && binder[1 + digits] == '_') {
            *binder = mask;
            has_any = true;
        }
    }
    return has_any;
}

static bool print_rust(const char *symbol, struct output *output)
{
    if (setjmp(output->when_full))
        return true;
    return rust_demangle_callback(symbol, DMGL_NO_OPTS, output_append, output) && output->length;
}

/* The masks mean nothing in the grammar, so a real binder fails to parse. What only looks like one, as in "CFGuard", is
 * printed as it is, and shows as a difference between the results with the two masks. */
static char *demangle_rust_v0(const char *symbol)
{
    AUTO_FREE char *masked = must_strdup(symbol), *masked_again = must_strdup(symbol);
    struct output output = {0}, again = {0};
    bool is_masked = mask_huge_binders(masked, 'H') && mask_huge_binders(masked_again, 'J');
    if (!print_rust(masked, &output) || (is_masked && !print_rust(masked_again, &again)))
        return NULL;
    for (size_t i = 0; is_masked && i < output.length; i++) {
        if (output.text[i] == again.text[i])
            continue;
        if (output.text[i] != 'H')
            return NULL;
        output.text[i] = 'G';
    }
    return must_strdup(output.text);
}

/* "_ZN", the parts of the path with their lengths, and "E". libiberty gives up on a part at its first escape that is
 * not of an ASCII character. */
static char *demangle_rust_legacy(const char *symbol)
{
    char path[2 * MAX_MANGLED_LENGTH], *end = path;
    const char *next = symbol + strlen("_ZN");
    while (isdigit((unsigned char)*next)) {
        char *part;
        size_t length = strtoul(next, &part, 10);
        if (!length || length > strlen(part))
            return NULL;
        end = mempcpy(stpcpy(end, end == path ? "" : "::"), part, length);
        next = part + length;
    }
    return *next == 'E' && (!next[1] || next[1] == '.') ? rust_name_unescape(path, (size_t)(end - path)) : NULL;
}

struct cxx_tree {
    const struct demangle_component *pool;
    size_t pool_count;
    size_t budget;
};

/* The printer searches for parameter packs without printing, so a bound on its output is not enough. */
static bool fits_budget(struct cxx_tree *tree, const struct demangle_component *node)
{
    /* Only a pointer into the pool is a child: other libiberty versions have other kinds of leaf. */
    if ((uintptr_t)node - (uintptr_t)tree->pool >= tree->pool_count * sizeof *node)
        return true;
    if (tree->budget-- == 0)
        return false;
    switch (node->type) {
    case DEMANGLE_COMPONENT_NAME:
    case DEMANGLE_COMPONENT_OPERATOR:
    case DEMANGLE_COMPONENT_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_EXTENDED_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_FIXED_TYPE:
    case DEMANGLE_COMPONENT_SUB_STD:
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
    case DEMANGLE_COMPONENT_FUNCTION_PARAM:
    case DEMANGLE_COMPONENT_CHARACTER:
    case DEMANGLE_COMPONENT_NUMBER:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
    case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
        return true;
    case DEMANGLE_COMPONENT_CTOR:
        return fits_budget(tree, node->u.s_ctor.name);
    case DEMANGLE_COMPONENT_DTOR:
        return fits_budget(tree, node->u.s_dtor.name);
    case DEMANGLE_COMPONENT_LAMBDA:
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
        return fits_budget(tree, node->u.s_unary_num.sub);
    default:
        return fits_budget(tree, node->u.s_binary.left) && fits_budget(tree, node->u.s_binary.right);
    }
}

/* The printer puts a copy of each template on the stack for each reference. */
static bool fits_stack(const char *symbol)
{
    size_t templates = 0, references = 0;
    for (; *symbol; symbol++) {
        templates += *symbol == 'I';
        references += *symbol == 'R' || *symbol == 'O';
    }
    return templates * references <= MAX_TEMPLATE_COPIES;
}

static bool print_tree(struct demangle_component *root, struct output *output)
{
    if (setjmp(output->when_full))
        return true;
    return cplus_demangle_print_callback(DMGL_ANSI, root, output_append, output);
}

static bool print_cxx(const char *symbol, struct output *output)
{
    if (!text_starts_with(symbol, "_Z") || !fits_stack(symbol))
        return false;
    void *pool = NULL;
    struct demangle_component *root = cplus_demangle_v3_components(symbol, DMGL_ANSI, &pool);
    if (!root)
        return false;
    struct cxx_tree tree = {.pool = pool, .pool_count = 2 * strlen(symbol), .budget = MAX_EXPANDED_COMPONENTS};
    bool printed = fits_budget(&tree, root) && print_tree(root, output);
    free(pool);
    return printed;
}

/* If `open` starts the parameters of an enclosing function or of a thunk's target: what follows them. */
static const char *skip_parameters(const char *open)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    const char *end = open;
    for (size_t depth = 0; end == open || depth; end++) {
        if (!*end)
            return NULL;
        depth += (size_t)((*end == '(') - (*end == ')'));
    }
    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        end += text_starts_with(end, qualifiers[i]) ? strlen(qualifiers[i]) : 0;
    return !*end || text_starts_with(end, "::") ? end : NULL;
}

/* libiberty leaves out only the outermost parameters, as in "run(int)::Local::step". ABI tags go too. */
static void drop_inner_parameters(char *name)
{
    size_t kept = 0;
    for (const char *next = name; *next;) {
        const char *after = NULL;
        if (text_starts_with(next, "[abi:") && strchr(next, ']'))
            after = strchr(next, ']') + 1;
        else if (*next == '(' && kept && name[kept - 1] != ' ' && !text_starts_with(next, "(anonymous namespace)") &&
                 !ends_with(name, kept, "operator"))
            after = skip_parameters(next);
        if (after)
            next = after;
        else
            name[kept++] = *next++;
    }
    name[kept] = '\0';
}

char *symbol_demangle(const char *symbol)
{
    /* glibc calls its own functions through aliases with this prefix. */
    if (text_starts_with(symbol, "__GI_") && symbol[strlen("__GI_")])
        symbol += strlen("__GI_");
    AUTO_FREE char *stem = must_strndup(symbol, symbol_stem_length(symbol));
    if (!symbol_is_mangled(stem) || strlen(stem) > MAX_MANGLED_LENGTH)
        return TAKE_POINTER(stem);

    /* Rust goes first, because its legacy names are valid C++ ones too. */
    char *rust = text_starts_with(stem, "_R")    ? demangle_rust_v0(stem)
                 : text_starts_with(stem, "_ZN") ? demangle_rust_legacy(stem)
                                                 : NULL;
    if (rust)
        return rust;
    struct output output = {0};
    if (!print_cxx(stem, &output))
        return TAKE_POINTER(stem);
    drop_inner_parameters(output.text);
    return must_strdup(output.text);
}
