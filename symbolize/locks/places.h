/* The names of locks that no path leads to: by where they lie, or by what is seen when a thread waits for them. */
#pragma once

#include "symbolize/locks/images.h"

/* Whether the name is a symbol or a module with an offset, as in "shards+0x98" or "libz.so.1+0x1d040". */
bool place_is_named(const char *name);

/* The address that such a name stands for. Fails with ENOENT if there is no such symbol or module, and with EINVAL if
 * the offset is beyond it. */
MUST_CHECK struct error *place_resolve(const image_list *images, const char *name, uint64_t *runtime_address);

/* Whether a variable that has no lock's type is accepted by its name, as it may have a futex in it. */
bool place_may_have_futex(const struct variable *variable, const struct object *object, bool uses_musl);
