/* Unpacks the heap library, which the program carries, where a target's loader can find it. */
#pragma once

#include "base/error.h"

/* Gives what belongs in LD_PRELOAD, for the caller to free. The files stay for good, in a folder that no other user can
 * change: a child may start long after perfspy has gone, and a name that had been freed could be taken by anyone. */
MUST_CHECK struct error *heap_library_unpack(char **preload);
