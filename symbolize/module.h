/* A binary that the target has mapped, held open with all that we have learnt about it. */
#pragma once

#include <time.h>

#include "base/interner.h"
#include "symbolize/jit/jit.h"
#include "symbolize/names/names.h"
#include "symbolize/unwind/fde_index.h"
#include "symbolize/unwind/step_plan.h"

struct module {
    uint32_t id;    /* A small number that no other in the set has. */
    bool is_in_use; /* See module_set_drop_unused(). */
    struct elf_file *file;
    uint64_t file_key;        /* In the set's `by_file`. */
    struct timespec modified; /* The file's mtime when we opened it. */
    bool is_program;          /* As opposed to a library. */
    enum jit jit;             /* The compiler of generated code that it holds. */
    struct debug_search debug_search;
    struct names *names;
    struct rule_cache rules;
    struct step_plan_cache plans;
    bool has_fde_index;
    struct fde_index fde_index;
};

/* Each distinct binary once, however many processes map it. Set `debug_search`, and leave the rest zero. */
struct module_set {
    struct debug_search debug_search;
    ARRAY(struct module *) modules;
    struct interner identities; /* In the order of `modules`. */
    struct map by_file;         /* Spares a file that is known from being read again. */
    ARRAY(uint32_t) free_ids;
};

void module_set_deinit(struct module_set *set);

/* The module for the file `fd`, which it takes over; NULL if that is not a 64-bit ELF file. */
struct module *module_set_add(struct module_set *set, int fd, int root_fd, const char *path);

/* Closes each module that has been neither added nor marked as in use since the last call, after telling `on_drop`.
 * Returns how many. */
size_t module_set_drop_unused(struct module_set *set, void (*on_drop)(void *context, const struct module *module),
                              void *context);

/* Built on first use. */
const struct fde_index *module_fde_index(struct module *module);
