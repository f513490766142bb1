/* Explains that a name matched nothing, and suggests what may have been meant. */
#pragma once

#include "symbolize/locks/images.h"
#include "symbolize/locks/path.h"

/* An ENOENT. It reads the debug data of no runtime library. */
RETURNS_ERROR struct error *refuse_unknown_name(const image_list *images, pid_t tid, const struct path *path);
