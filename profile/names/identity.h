/* Identities: names for functions that stay the same from one build to the next. One is a name and a place, as in
 * "index (/srv/users/views.py)", "init (/src/a.c, liba.so)", "memcpy (libc.so)" or "main". It depends on its frame
 * alone, never on what else was sampled. Folders differ between checkouts, and a place may be known only in part, so
 * two profiles' identities are compared through profile/names/identity_names.h. */
#pragma once

#include "profile/profile.h"

/* The frame's name and place without what a rebuild changes: clone suffixes, the numbers of lambdas and closures, Rust
 * hashes, lines, versions, addresses and ids. It is printable and never empty. The caller frees it. */
char *identity_of_frame(const struct profile *profile, const struct frame *frame);

/* What the function is called if it has no namesake: "index (views.py)" or "init". The caller frees it. */
char *identity_short_name(const char *identity);

/* A frame of `profile` with the identity's name, file and module, for views to label like any other. */
struct frame identity_to_frame(struct profile *profile, const char *identity);

/* Whether the frame is the kernel's, perfspy's own, or part of a language's runtime: code that a project calls, but
 * that changes with the machine and the compiler rather than with the project. */
bool identity_is_runtime(const struct profile *profile, const struct frame *frame);

/* Adds the samples of `source` to `sum`, which has no timeline, with their weights times `scale`. There each frame has
 * only its identity and its kind, and all samples are of one thread, with no state or lock. A profile of holders or
 * waiters gets its "[lock NAME]" roots. A kernel frame's identity ends in "_[k]", which a view of `sum` would repeat.
 */
void identity_add_stacks(struct profile *sum, const struct profile *source, double scale);

/* An interpreter's garbage collector, as a callee of the code that set it off. */
#define FRAME_NAME_COLLECTOR "[gc]"

/* It goes by the name alone, which is all that a text format keeps. */
bool identity_is_collector(const struct profile *profile, const struct frame *frame);
