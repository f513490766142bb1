/* Reads a profile in any format that we know, which it tells by the content. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* `path` may be "-" for stdin, and may be gzipped. This initialises `profile`, which the caller releases even if it
 * fails. The profile has a timeline if the input has times and `wants_timeline` is set; a .perfspy file or a Chrome
 * trace always gives what it holds. What was left out, such as a line that could not be read, is in its notes. */
MUST_CHECK struct error *import_profile(const char *path, bool wants_timeline, struct profile *profile);
