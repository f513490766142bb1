/* The names that Python source gives its locks, in both directions. The process runs on while it is read. */
#pragma once

#include "symbolize/runtimes/python/locks/shapes.h"

/* Appends every lock, semaphore and condition that can be found. See python_census_list() for their names and `met`. */
void python_list_locks(struct python_place place, const struct map *met, lock_list *locks);

/* Appends the locks that `name` stands for. It starts with a module, a class (for all its instances) or a function (for
 * its variables), and goes on as source code would: "app.pool._lock", "Pool._lock", "app.locks['a']". "[*]" is every
 * item, and any other "*" or "?" makes it a glob over the names that are listed.
 *
 * The errors are as for lock_resolve(). All but a path from a module takes a search of the heap: unless `may_search`,
 * that is an error with the code EBUSY. */
MUST_CHECK struct error *python_resolve_lock(struct python_place place, const char *name, bool may_search,
                                             lock_list *locks);
