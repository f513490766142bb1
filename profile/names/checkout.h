/* Takes out of paths what depends on where a project was checked out or installed. Paths are normalized. */
#pragma once

#include "base/interner.h"

/* The normalized path, with a fixed name for the folders of an interpreter, a toolchain or a package store:
 * "site-packages/flask/app.py", "python3/json/decoder.py". The caller frees it. */
char *checkout_stable_path(const char *path);

/* Whether the path is rooted or stable, as opposed to the ending that a label has kept. */
bool checkout_path_is_whole(const char *path);

/* The folders that a set of absolute paths share. Paths that part within two folders of "/" count as unrelated. All
 * zeros is an empty set. */
struct checkout_roots {
    struct interner tops; /* The first two folders of each path. */
    ARRAY(char *) roots;  /* The shared folders, for each of `tops`. */
};

void checkout_roots_add(struct checkout_roots *roots, const char *path);

/* What follows the shared folders in a path that was added. */
const char *checkout_roots_strip(const struct checkout_roots *roots, const char *path);
void checkout_roots_deinit(struct checkout_roots *roots);
