/* The error for a name that no Python lock has. */
#pragma once

#include "symbolize/locks/lock_finder.h"

/* Its code is ENOENT, and its hint offers some of `all`. `is_cut` says that the process may have more than those. */
RETURNS_ERROR struct error *python_refuse_lock_name(const char *name, const lock_list *all, bool is_cut);
