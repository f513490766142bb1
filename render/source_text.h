/* The text of the lines that a profile's frames name, for --source. The target or a file chose those paths, so only
 * regular files under the user's folder are read, and with that user's rights. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* All zeros has no text. */
struct source_text {
    struct interner files; /* As frames spell them. */
    struct map lines;      /* By file and line: printable text, or a mark that it is wanted. */
    struct interner texts;
    size_t found_count; /* Of files. */
};

/* `folder` may be NULL. If the profile's paths are not under it, as after a checkout has moved or in a container, it
 * stands for whichever of their folders makes the most files exist. Call source_text_deinit() even if this fails. */
MUST_CHECK struct error *source_text_read(struct source_text *source, const struct profile *profile,
                                          const char *folder);
void source_text_deinit(struct source_text *source);

/* Printable; or NULL, if it was not read. */
const char *source_text_line(const struct source_text *source, const char *file, uint32_t line);
