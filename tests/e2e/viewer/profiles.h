/* The profiles that the viewer's tests know, as .perfspy files in the scratch folder. Each call returns the path. */
#pragma once

/* Ten seconds on the wall clock. "main" (7) parses, but from 2 to 3 s it waits in lookup for the lock "cache", which
 * "io" (8) holds while it sleeps in flush. Otherwise "io" compresses for 6 s, and then waits on a pipe. There are two
 * spans "request" and a counter "queue". With a `name`, that is the name of everything. */
const char *save_shop(const char *file_name, const char *name);

/* 90 seconds of seeded random threads, states, recursive native and Python stacks, tasks, holds and spans. */
const char *save_random(const char *file_name);
