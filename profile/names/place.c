#include "profile/names/place.h"

#include "base/array.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

char *place_normalize(const char *path)
{
    char *result = must_alloc(strlen(path) + sizeof "/"), *end = result;
    if (*path == '/' || text_starts_with(path, "./"))
        end = stpcpy(end, *path == '/' ? "/" : "./");
    const char *floor = end;
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        bool is_parent = length == 2 && text_starts_with(path, "..");
        if (is_parent && end > floor) {
            for (end--; end > floor && end[-1] != '/';)
                end--;
        } else if (length > 1 || (length && *path != '.')) {
            end = mempcpy(end, path, length);
            *end++ = '/';
            floor = is_parent ? end : floor;
        }
    }
    end[end > result + 1 ? -1 : 0] = '\0';
    return result;
}

bool place_is_rooted(const char *path)
{
    return *path == '/' || text_starts_with(path, "./") || text_starts_with(path, "../");
}

static int rank_of(char byte)
{
    return byte == '/' ? 0 : (unsigned char)byte;
}

int place_compare(const char *a, const char *b)
{
    size_t i = strlen(a), j = strlen(b);
    for (; i && j; i--, j--)
        if (a[i - 1] != b[j - 1])
            return COMPARE(rank_of(a[i - 1]), rank_of(b[j - 1]));
    return COMPARE(i, j);
}

size_t place_common_ending(const char *a, const char *b)
{
    size_t i = strlen(a), j = strlen(b), whole = 0;
    for (size_t length = 1; i && j && a[--i] == b[--j]; length++)
        if ((!i || a[i - 1] == '/') && (!j || b[j - 1] == '/'))
            whole = length;
    return whole;
}

size_t place_common_folder(const char *a, const char *b)
{
    size_t whole = 0;
    for (size_t i = 0; a[i] && a[i] == b[i]; i++)
        if (a[i] == '/')
            whole = i + 1;
    return whole;
}

const char *place_longer_ending(const char *path, size_t length)
{
    size_t start = strlen(path) - length;
    start -= length && start;
    while (start && path[start - 1] != '/')
        start--;
    return path + start;
}

const char *place_library_extension(const char *path)
{
    const char *ending = strstr(path_basename(path), ".so");
    while (ending && ending[strlen(".so")] && ending[strlen(".so")] != '.')
        ending = strstr(ending + 1, ".so");
    return ending;
}

const char *place_of_library(const char *path)
{
    const char *name = path_basename(path);
    bool is_in_system = text_starts_with(path, "/lib") || text_starts_with(path, "/usr/lib");
    return is_in_system && (text_starts_with(name, "lib") || text_starts_with(name, "ld-")) ? name : path;
}

static bool has_any_ending(const char *path, const char *const *endings)
{
    for (size_t length = strlen(path); *endings; endings++)
        if (length >= strlen(*endings) && strcmp(path + length - strlen(*endings), *endings) == 0)
            return true;
    return false;
}

bool place_is_compilation_unit(const char *path)
{
    static const char *const endings[] = {".c", ".cc", ".cpp", ".cxx", ".C", ".m", ".mm", ".s", ".S", ".asm", NULL};
    return has_any_ending(path, endings);
}

bool place_is_fragment(const char *path)
{
    static const char *const endings[] = {".c.h", ".inc", ".def", ".y", ".yy", ".l", ".ll", ".rl", NULL};
    return has_any_ending(path, endings);
}
