/* CPython's conventions. */
#include "base/files.h"
#include "base/text.h"
#include "profile/language.h"

/* Folders are no guide: a C file may be under "~/.pyenv". Code that came from a string has a name like "<stdin>". A
 * script in bin/ has no extension, but nor has C++'s <vector>. */
static bool may_be_source(const char *file)
{
    const char *name = path_basename(file);
    return strstr(name, ".py") || *file == '<' || (*name && !strchr(name, '.') && !strstr(file, "c++/"));
}

/* A snapshot has paths that start with the names of the folders below. */
static enum code_origin origin_of(const char *function, const char *file)
{
    (void)function;
    if (strstr(file, "/site-packages/") || strstr(file, "/dist-packages/") || text_starts_with(file, "site-packages/"))
        return ORIGIN_PACKAGE;
    bool is_standard = strstr(file, "/lib/python3.") || strstr(file, "/lib64/python3.") ||
                       text_starts_with(file, "python3/") || text_starts_with(file, "<frozen ");
    return is_standard ? ORIGIN_STANDARD_LIBRARY : ORIGIN_USER;
}

static bool is_runtime(const char *function, const char *file)
{
    return origin_of(function, file) == ORIGIN_STANDARD_LIBRARY;
}

const struct language_traits python_language = {
    .name = "python",
    .origin_of = origin_of,
    /* The further from the user's own code, the paler, which tells them apart for any eye. */
    .styles = {[ORIGIN_USER] = {"your Python", 0x2fbfae, 0x5fd4b4},
               [ORIGIN_PACKAGE] = {"installed package", 0xb9dc9c, 0xcfe6ac},
               [ORIGIN_STANDARD_LIBRARY] = {"standard library", 0xcfe9ea, 0xdff1ee}},
    .is_script = true,
    .extension = ".py",
    .may_be_source = may_be_source,
    .folders = (const struct install_folder[]){{"/site-packages/", "site-packages/", false},
                                               {"/dist-packages/", "site-packages/", false},
                                               {"/lib/python3.", "python3/", true},
                                               {"/lib64/python3.", "python3/", true},
                                               {0}},
    .runtime_binaries = (const char *const[]){"python3", "libpython3", NULL},
    .is_runtime = is_runtime,
};
