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

static bool is_runtime(const char *function, const char *file)
{
    (void)function;
    return text_starts_with(file, "<frozen ") || (strstr(file, "/lib/python3.") && !strstr(file, "-packages/"));
}

const struct language_traits python_language = {
    .name = "python",
    .title = "Python",
    .colours = {0x4fc4b5, 0x93e0c4},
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
