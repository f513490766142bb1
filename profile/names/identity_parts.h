/* Reads the place at the end of a label or an identity: "NAME (FILE:LINE, MODULE)". Any of the three may be missing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The strings share one allocation, and are empty for a part that is missing. */
struct identity_parts {
    char *name;
    const char *file, *module;
};

struct identity_parts identity_parts_read(const char *text);
void identity_parts_deinit(struct identity_parts *parts);

/* The colon in a label that ends in ":LINE)", or NULL. */
char *label_find_line(const char *label);

/* The label, which must have a file, with that line; or as it is for line 0. The caller frees it. */
char *label_with_line(const char *label, uint32_t line);

/* The identity with these parts, for the caller to free. */
char *identity_parts_write(const char *name, const char *file, const char *module);

/* Whether a function of this file shows it even if it has no namesake. */
bool identity_file_is_script(const char *file);
