/* Turns the names of the C functions that Cython generates into those of the source: "shop.Cart.total". */
#pragma once

#include "base/array.h"
#include "base/interner.h"
#include "symbolize/names/names.h"

/* A function's symbol does not always settle its name, but that of its wrapper does. Set `files`, and leave the rest
 * zero. Their symbol tables are read only when a name needs it. */
struct cython_index {
    const struct elf_file *files[2]; /* A binary and its debug file. Either may be NULL. */
    bool is_read;
    struct interner places; /* A wrapper's scopes and its number in them. */
    ARRAY(char *) names;    /* By place. */
};

void cython_index_deinit(struct cython_index *index);

/* Makes a wrapper known that is in no file. Any other symbol is ignored. */
void cython_index_add(struct cython_index *index, const char *symbol);

/* Whether the name may be one that Cython made. */
bool cython_may_have_made(const char *symbol);

/* The source name, for the caller to free; or NULL if the function has none. Sets `layer` either way. */
char *cython_demangle(struct cython_index *index, const char *symbol, enum code_layer *layer);
