/* Follows a path's members and subscripts from a typed variable, through the target's memory, to its locks. */
#pragma once

#include "symbolize/locks/path.h"
#include "symbolize/locks/search.h"

/* Appends the locks, stopping once the list has more than MAX_LOCKS_PER_NAME. Elements of a "[*]" that lead to a null
 * pointer are left out, unless all do. The errors and `may_move` are those of lock_resolve(). */
MUST_CHECK struct error *follow_path(pid_t tid, const struct object *variable, const struct path *path,
                                     lock_list *locks, bool *may_move);
