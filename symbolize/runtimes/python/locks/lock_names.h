/* The names that Python source gives its locks, in both directions. The process runs on while it is read. */
#pragma once

#include "symbolize/runtimes/python/locks/shapes.h"

/* The process as it was when first read, so that several names can share one search of its heap. */
struct python_search;

struct python_search *python_search_open(struct python_place place);
void python_search_close(struct python_search *search);

/* Appends every lock, semaphore and condition that can be found. See python_census_list() for their names and `met`. */
void python_list_locks(struct python_search *search, const struct map *met, lock_list *locks);

/* Appends the locks that `name` stands for. It starts with a module, a class (for all its instances) or a function (for
 * its variables), and goes on as source code would: "app.pool._lock", "Pool._lock", "app.locks['a']". "[*]" is every
 * item, and any other "*" or "?" makes it a glob over the names that are listed.
 *
 * The errors are as for lock_resolve(). All but a path from a module takes a search of the heap: unless `may_search`,
 * that is an error with the code EBUSY. `may_lack_some` is set if the name may stand for more, in parts of the heap
 * that were too large to read. */
MUST_CHECK struct error *python_resolve_lock(struct python_search *search, const char *name, bool may_search,
                                             lock_list *locks, bool *may_lack_some);
