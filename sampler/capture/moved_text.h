/* Some programs copy their code to other memory and put that in its place, to have it on huge pages. The addresses stay
 * the same, but the mapping is no longer of the binary. Its data still is, and leads to it. */
#pragma once

#include "sampler/event.h"
#include "sampler/target/maps.h"

/* Whether `code` holds the bytes that the binary `fd` would have there. `data` is a mapping of that binary. If so, cuts
 * `code` to the part that does, and sets its offset in the file. */
bool moved_text_locate(pid_t tid, int fd, const struct maps_entry *data, struct mapped_code *code);
