/* Finds a binary's functions by the names that frames have. */
#pragma once

#include "symbolize/module.h"

struct found_function {
    uint64_t elf_address, size;
    char *name;
    bool is_part;     /* What the compiler split off a function of the same name, which calls it. */
    bool is_resolver; /* It only chooses the real function, once, when the binary is loaded. */
};

typedef ARRAY(struct found_function) found_function_list;

/* Each function and clone once, whatever aliases it has, in address order. Cold parts are not functions. */
found_function_list functions_find(struct module *module, const char *glob);
void found_function_list_deinit(found_function_list *list);

/* Whether its debug information has an inlined function that `glob` may stand for. It reads all of that. */
bool functions_find_inlined(struct module *module, const char *glob);
