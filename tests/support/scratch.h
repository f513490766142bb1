/* Memory and files that last until the test ends. */
#pragma once

/* Frees `memory` at the end of the test, and returns it. */
void *scratch_own(void *memory);

const char *scratch_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The path of `name` in an empty folder that this test has to itself, and that any user may write to. */
const char *scratch_path(const char *name);

/* Writes a file in that folder, and returns its path. */
const char *scratch_write(const char *name, const char *contents);

/* The contents of any file, which must exist. */
const char *scratch_read(const char *path);
