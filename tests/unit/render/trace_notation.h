/* Reads both trace formats back into one notation: a line for each track, with "+NAME@MS" where a slice begins, "-@MS"
 * where it ends, "!NAME@MS" for an instant, "=VALUE@MS" for a counter, and ">ID" and "<ID" where a flow leaves and
 * arrives. They fail the test if slices do not balance, time runs backwards, or a name or track does not resolve. */
#pragma once

#include "rendering.h"

/* These render "a.trace.json" and "a.pftrace" in the scratch folder. */
const char *read_chrome_trace(const struct profile *profile);
const char *read_perfetto(const struct profile *profile);

/* Both give `expected`. */
void assert_traces(const struct profile *profile, const char *expected);

/* As protoc prints it, and that in the notation. The file may have several streams. */
const char *decode_perfetto(const char *path);
const char *perfetto_notation(const char *decoded);
