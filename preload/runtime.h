/* What the library does about an interpreter, which has an allocator and frames of its own. */
#pragma once

#include "preload/next.h"
#include "preload/wire.h"

/* Puts our hooks in front of its allocator, and says whether the program has one. */
bool runtime_start(void);

/* Puts them back if the interpreter, as it started, chose another allocator. */
void runtime_keep_hooks(void);

/* Whether the code at `caller` maps memory only to hand it out through those hooks. */
bool runtime_has_code(const void *caller);

/* Whether the interpreter is the program, and has begun to tear its modules down. */
bool runtime_is_exiting(void);

/* Sets the record's `runtime` and `item_count`, and puts new code in the ring. Needs the ring's lock. */
void runtime_read_frames(struct heap_sample_record *record, struct runtime_item *items, size_t capacity);
