/* Node's conventions. */
#include "base/text.h"
#include "profile/language.h"

static enum code_origin origin_of(const char *function, const char *file)
{
    (void)function;
    if (strstr(file, "node_modules/"))
        return ORIGIN_PACKAGE;
    return text_starts_with(file, "node:") ? ORIGIN_STANDARD_LIBRARY : ORIGIN_USER;
}

static bool is_runtime(const char *function, const char *file)
{
    return origin_of(function, file) == ORIGIN_STANDARD_LIBRARY;
}

const struct language_traits javascript_language = {
    .name = "javascript",
    .origin_of = origin_of,
    .styles = {[ORIGIN_USER] = {"your JavaScript", 0xb5c73f, 0xcbd85c},
               [ORIGIN_PACKAGE] = {"npm package", 0xd9dc96, 0xe3e5ab},
               [ORIGIN_STANDARD_LIBRARY] = {"Node", 0xe9ead0, 0xf0f1dd}},
    .folders = (const struct install_folder[]){{"/node_modules/", "node_modules/", false}, {0}},
    .runtime_binaries = (const char *const[]){NULL},
    .is_runtime = is_runtime,
};
