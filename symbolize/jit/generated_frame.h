/* Makes a frame of what a compiler called its code, with the name that the source has. */
#pragma once

#include "profile/profile.h"
#include "symbolize/jit/jit.h"

/* "JS:*parse /srv/app.js:12:9" becomes parse, in that file and at that line, whichever tier compiled it. In a JVM,
 * "long app.Cache.get(int)" becomes app.Cache.get. Any other name stays as it is. */
struct frame generated_frame(struct profile *profile, enum jit jit, const char *name);
