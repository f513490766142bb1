/* A symbol is a prefix for its kind, then each scope as its length, its name and "_", then perhaps a number that is
 * unique in that scope, and then the function's name: "__pyx_pw_4shop_4Cart_3total". */
#include "symbolize/runtimes/python/cython.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "symbolize/names/demangle.h"
#include "symbolize/names/symbol_reader.h"

#define PREFIX "__pyx_"
#define HELPER_PREFIX "__Pyx_"
#define WRAPPER_PREFIX "__pyx_pw_"
#define SPECIALISATION_PREFIX "__pyx_fuse_"
#define MODULE_PREFIX "__pyx_pymod_exec_"
#define ESCAPED_DOT "_dot_"
#define MEMORY_VIEW_SCOPE "15View_dot_MemoryView_" /* The one with a dot, which counts as one character. */
#define DIGITS "0123456789"

enum {
    MAX_SYMBOL_LENGTH = 1024,
    MAX_DIGITS = 6,
};

enum form {
    FORM_PLAIN,     /* It has no number. */
    FORM_WRAPPER,   /* It has one, unless it is a lambda's. */
    FORM_BODY,      /* It has one less than its wrapper, and none if that would be 0. */
    FORM_GENERATOR, /* It has one more than its wrapper, and is called "generator". */
};

/* The first whose prefix fits is taken. */
static const struct kind {
    const char *prefix, *suffix;
    enum form form;
    enum code_layer layer;
} kinds[] = {
    {WRAPPER_PREFIX, "", FORM_WRAPPER, LAYER_WRAPPER},
    {"__pyx_pf_", "", FORM_BODY, LAYER_ADAPTER},
    {"__pyx_f_", "", FORM_PLAIN, LAYER_BODY},
    {"__pyx_gb_", "", FORM_GENERATOR, LAYER_BODY},
    {"__pyx_lambda_funcdef_", "", FORM_PLAIN, LAYER_BODY},
    {"__pyx_getprop_", ".__get__", FORM_PLAIN, LAYER_SLOT},
    {"__pyx_setprop_", ".__set__", FORM_PLAIN, LAYER_SLOT},
    {"__pyx_tp_vectorcall_", "", FORM_PLAIN, LAYER_SLOT},
    {"__pyx_tp_new_vectorcall_", ".__new__", FORM_PLAIN, LAYER_WRAPPER},
    {"__pyx_tp_new__initialisation_", ".__new__", FORM_PLAIN, LAYER_BODY},
    {"__pyx_tp_new_", ".__new__", FORM_PLAIN, LAYER_SLOT},
    {"__pyx_tp_dealloc_", ".__dealloc__", FORM_PLAIN, LAYER_SLOT},
    {"__pyx_tp_init_", ".__init__", FORM_PLAIN, LAYER_SLOT},
    {"__pyx_tp_getattro_", ".__getattr__", FORM_PLAIN, LAYER_SLOT},
    {"__pyx_sq_item_", ".__getitem__", FORM_PLAIN, LAYER_SLOT},
    {"__pyx_mp_subscript_", ".__getitem__", FORM_PLAIN, LAYER_SLOT},
    {"__pyx_tp_traverse_", ".tp_traverse", FORM_PLAIN, LAYER_SLOT},
    {"__pyx_tp_clear_", ".tp_clear", FORM_PLAIN, LAYER_SLOT},
};

/* What follows the prefix. */
struct parts {
    const char *scopes;
    size_t scopes_length, last_scope_length;
    long number; /* 0 if there is none. */
    const char *name;
};

/* The length of the scope at `text`, with its digits and its "_"; or 0. Its name is appended to `path`, with a dot. */
static size_t read_scope(const char *text, char **path)
{
    size_t digits = strspn(text, DIGITS);
    if (!digits || digits > MAX_DIGITS)
        return 0;
    const char *at = text + digits;
    for (long left = strtol(text, NULL, 10); left > 0 && *at; left--) {
        bool is_dot = text_starts_with(text, MEMORY_VIEW_SCOPE) && text_starts_with(at, ESCAPED_DOT);
        if (path)
            must_append(path, "%c", is_dot ? '.' : *at);
        at += is_dot ? strlen(ESCAPED_DOT) : 1;
    }
    if (path)
        must_append(path, ".");
    return at[0] == '_' && at[1] ? (size_t)(at + 1 - text) : 0;
}

static void read_number_and_name(struct parts *parts)
{
    const char *rest = parts->scopes + parts->scopes_length;
    size_t digits = strspn(rest, DIGITS);
    parts->number = digits <= MAX_DIGITS ? strtol(rest, NULL, 10) : 0;
    parts->name = rest + digits;
}

/* Takes as many scopes as it can. */
static struct parts read_parts(const char *text)
{
    struct parts parts = {.scopes = text};
    for (size_t length; (length = read_scope(text + parts.scopes_length, NULL)); parts.scopes_length += length)
        parts.last_scope_length = length;
    read_number_and_name(&parts);
    return parts;
}

/* "4load_user" is `user` in the scope `load`, or else `load_user` with the number 4. This is the second reading. */
static struct parts without_last_scope(struct parts parts)
{
    size_t length = parts.scopes_length - parts.last_scope_length;
    for (parts.scopes_length = parts.last_scope_length = 0; parts.scopes_length < length;
         parts.scopes_length += parts.last_scope_length)
        parts.last_scope_length = read_scope(parts.scopes + parts.scopes_length, NULL);
    read_number_and_name(&parts);
    return parts;
}

/* Whether the name is `word`, with or without a number after it. */
static bool is_numbered(const char *name, const char *word)
{
    return text_starts_with(name, word) && !name[strlen(word) + strspn(name + strlen(word), DIGITS)];
}

static struct parts read_wrapper(const char *text)
{
    struct parts parts = read_parts(text);
    bool is_short_of_number = !parts.number && !is_numbered(parts.name, "lambda");
    return is_short_of_number && parts.scopes_length > parts.last_scope_length ? without_last_scope(parts) : parts;
}

/* Each specialisation of a function with fused types has a prefix of its own before the usual one. */
static const char *skip_specialisation(const char *symbol)
{
    while (text_starts_with(symbol, SPECIALISATION_PREFIX) && strstr(symbol + 1, PREFIX))
        symbol = strstr(symbol + 1, PREFIX);
    return symbol;
}

static char *place_of(const struct parts *parts, long number)
{
    return must_format("%.*s%ld", (int)parts->scopes_length, parts->scopes, number);
}

void cython_index_add(struct cython_index *index, const char *symbol)
{
    if (strnlen(symbol, MAX_SYMBOL_LENGTH) == MAX_SYMBOL_LENGTH || !strstr(symbol, WRAPPER_PREFIX))
        return;
    AUTO_FREE char *plain = symbol_demangle(symbol); /* It may have been compiled as C++. */
    const char *wrapper = skip_specialisation(plain);
    if (!text_starts_with(wrapper, WRAPPER_PREFIX))
        return;
    struct parts parts = read_wrapper(wrapper + strlen(WRAPPER_PREFIX));
    AUTO_FREE char *place = place_of(&parts, parts.number);
    if (interner_add_text(&index->places, place) == index->names.count)
        ARRAY_PUSH(&index->names, must_strdup(parts.name));
}

/* The name of the wrapper that has that number in those scopes, or NULL. */
static const char *find_wrapper(struct cython_index *index, const struct parts *parts, long number)
{
    for (size_t i = 0; !index->is_read && i < COUNT_OF(index->files); i++) {
        struct symbol_reader reader = {0};
        if (index->files[i])
            reader = symbol_reader_open(index->files[i], SHT_SYMTAB);
        for (size_t symbol = 0; symbol < reader.count; symbol++)
            cython_index_add(index, symbol_reader_name(&reader, symbol) ?: "");
    }
    index->is_read = true;
    AUTO_FREE char *place = place_of(parts, number);
    uint32_t id = interner_add_text(&index->places, place);
    if (id == index->names.count)
        ARRAY_PUSH(&index->names, NULL);
    return index->names.items[id];
}

void cython_index_deinit(struct cython_index *index)
{
    ARRAY_FREE(name, &index->names, free(*name));
    interner_deinit(&index->places);
}

static struct parts read_body(struct cython_index *index, const char *text)
{
    struct parts parts = read_parts(text), other = without_last_scope(parts);
    if (parts.number || !other.scopes_length)
        return parts;
    const char *wrapper = find_wrapper(index, &other, other.number + 1);
    return wrapper && strcmp(wrapper, other.name) == 0 ? other : parts;
}

/* A generator expression has no wrapper. */
static struct parts read_generator(struct cython_index *index, const char *text)
{
    struct parts parts = read_parts(text);
    parts.name = find_wrapper(index, &parts, parts.number - 1) ?: "genexpr";
    return parts;
}

/* Python turns the private method `__run` of the class `Loop` into `_Loop__run`. */
static const char *without_class(const struct parts *parts)
{
    const char *end = parts->scopes + parts->scopes_length, *class = end - parts->last_scope_length;
    if (!parts->last_scope_length || parts->name[0] != '_')
        return parts->name;
    class += strspn(class, DIGITS);
    class += strspn(class, "_");
    size_t length = class < end ? (size_t)(end - class) - 1 : 0;
    bool is_private =
        length && strncmp(parts->name + 1, class, length) == 0 && text_starts_with(parts->name + 1 + length, "__");
    return is_private ? parts->name + 1 + length : parts->name;
}

static char *spell(const struct parts *parts, const char *suffix)
{
    char *path = must_strdup("");
    for (size_t at = 0; at < parts->scopes_length;)
        at += read_scope(parts->scopes + at, &path);
    const char *name = is_numbered(parts->name, "lambda")    ? "<lambda>"
                       : is_numbered(parts->name, "genexpr") ? "<genexpr>"
                                                             : without_class(parts);
    must_append(&path, "%s%s", name, suffix);
    return path;
}

/* The helpers that only pass a call on, or resume a generator. */
static bool is_plumbing(const char *helper)
{
    static const char *const patterns[] = {
        "*PyObject_*Call*",        "PyFunction_FastCall*", "PyCFunction_FastCall*", "CyFunction_Call*",
        "CyFunction_Vectorcall_*", "CallUnboundCMethod*",  "_CallUnboundCMethod*",  "CallCFunction*",
        "Coroutine_Send*",         "Coroutine_AmSend",     "Generator_Next",        "PyGen_Send",
        "Object_Vectorcall*",      "PyVectorcall_*",       "_PyVectorcall_*",
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], helper, 0) == 0)
            return true;
    return false;
}

bool cython_may_have_made(const char *symbol)
{
    return text_starts_with(symbol, PREFIX) || text_starts_with(symbol, HELPER_PREFIX);
}

char *cython_demangle(struct cython_index *index, const char *symbol, enum code_layer *layer)
{
    *layer = LAYER_NONE;
    if (strnlen(symbol, MAX_SYMBOL_LENGTH) == MAX_SYMBOL_LENGTH)
        return NULL;
    if ((text_starts_with(symbol, HELPER_PREFIX) && is_plumbing(symbol + strlen(HELPER_PREFIX))) ||
        text_starts_with(symbol, "__pyx_FusedFunction_call"))
        *layer = LAYER_PLUMBING;
    if (text_starts_with(symbol, MODULE_PREFIX))
        return must_format("%s.<module>", symbol + strlen(MODULE_PREFIX));
    symbol = skip_specialisation(symbol);
    for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        if (!text_starts_with(symbol, kind->prefix))
            continue;
        const char *text = symbol + strlen(kind->prefix);
        struct parts parts = kind->form == FORM_WRAPPER     ? read_wrapper(text)
                             : kind->form == FORM_BODY      ? read_body(index, text)
                             : kind->form == FORM_GENERATOR ? read_generator(index, text)
                                                            : read_parts(text);
        /* A lambda inside a function has no scopes. */
        if (!*parts.name || (!parts.scopes_length && !is_numbered(parts.name, "lambda")))
            return NULL;
        *layer = kind->layer;
        return spell(&parts, kind->suffix);
    }
    return NULL;
}
