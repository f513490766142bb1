/* Looks for one module in sys.modules again and again, as a program may import it at any time. */
#pragma once

#include "base/map.h"
#include "symbolize/runtimes/python/objects.h"

/* All zeros is a search that has not begun. */
struct python_module_search {
    uint64_t module_count; /* When it last failed. */
    uint64_t recheck_ns;
    struct map other_keys; /* The addresses of the names that are not the one, which need not be read again. */
};

/* The main interpreter's module of that name, or 0. While nothing is imported, a call that fails costs three reads. */
uint64_t python_find_module(struct python_module_search *search, const struct python_interpreter *interpreter,
                            struct python_reader *reader, uint64_t runtime_address, const char *name);

void python_module_search_deinit(struct python_module_search *search);
