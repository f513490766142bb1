/* Opens binaries for tests, and compares their names with the truth that the fixtures print. */
#pragma once

#include "symbolize/names/names.h"

struct binary {
    struct elf_file *file;
    struct names *names;
};

/* The path of a fixture. Skips the test if it was not built. */
const char *fixture(const char *name);

/* Opens `path` as a process with that root would have it mapped. `search` may be NULL. */
struct binary binary_open(const char *root, const char *path, const struct debug_search *search);
void binary_close(struct binary *binary);

/* The frames as the fixtures print them: "FUNCTION FILE:LINE", with tabs between. What is unknown is left out, and a
 * function without a name is "?". */
const char *binary_describe(const struct binary *binary, uint64_t elf_address);

uint64_t binary_symbol(const struct binary *binary, const char *name);

/* Runs `program`, and returns NULL if `binary` describes each address as it prints it; or else the first difference. */
const char *binary_disagreement(const struct binary *binary, const char *program);

/* Runs shell commands in the test's own folder. They must succeed. */
void shell(const char *format, ...) __attribute__((format(printf, 1, 2)));
