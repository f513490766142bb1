/* Finds objects by reading the whole heap, for those that no reference which we can follow leads to. */
#pragma once

#include "sampler/runtimes/python/heap/address_set.h"
#include "sampler/runtimes/python/heap/kinds.h"

/* Adds each address at which an object seems to begin. Returns how many bytes it read, or 0 if the process has gone. */
uint64_t object_sweep(struct object_kinds *kinds, pid_t tid, struct address_set *found);

/* Other bytes can look like an object. This says whether one that was found only so is sure, or too small to matter. */
bool object_is_credible(struct python_reader *reader, const struct object_kind *kind, uint64_t object);
