#include "profile/names/checkout.h"

#include "base/memory.h"
#include "base/text.h"
#include "profile/language.h"
#include "profile/names/place.h"

/* A folder of packages, which has no version, may be inside a toolchain's, so those are looked for first. Likewise a
 * native toolchain may be inside the folders of another language. */
static const struct install_folder *find_install_folder(const char *path)
{
    for (int has_version = 0; has_version <= 1; has_version++)
        for (enum language language = LANGUAGE_COUNT; language--;)
            for (const struct install_folder *folder = language_traits(language)->folders; folder->mark; folder++)
                if (folder->has_version == has_version && strstr(path, folder->mark))
                    return folder;
    return NULL;
}

char *checkout_stable_path(const char *path)
{
    AUTO_FREE char *normal = place_normalize(path);
    const struct install_folder *folder = find_install_folder(normal);
    if (!folder)
        return TAKE_POINTER(normal);
    const char *rest = strstr(normal, folder->mark) + strlen(folder->mark);
    return must_format("%s%s", folder->name, folder->has_version && strchr(rest, '/') ? strchr(rest, '/') + 1 : rest);
}

bool checkout_path_is_whole(const char *path)
{
    for (enum language language = 0; language < LANGUAGE_COUNT; language++)
        for (const struct install_folder *folder = language_traits(language)->folders; folder->mark; folder++)
            if (text_starts_with(path, folder->name))
                return true;
    return place_is_rooted(path);
}

static size_t length_of_top(const char *path)
{
    const char *first = strchr(path + 1, '/'), *second = first ? strchr(first + 1, '/') : NULL;
    return (size_t)((second ?: first ?: path) - path);
}

void checkout_roots_add(struct checkout_roots *roots, const char *path)
{
    if (*path != '/')
        return;
    uint32_t top = interner_add(&roots->tops, path, length_of_top(path));
    if (top == roots->roots.count)
        ARRAY_PUSH(&roots->roots, must_strdup(path));
    char *root = roots->roots.items[top];
    root[place_common_folder(root, path)] = '\0';
}

const char *checkout_roots_strip(const struct checkout_roots *roots, const char *path)
{
    uint32_t top;
    bool is_known = *path == '/' && interner_find(&roots->tops, path, length_of_top(path), &top);
    return is_known ? path + strlen(roots->roots.items[top]) : path;
}

void checkout_roots_deinit(struct checkout_roots *roots)
{
    ARRAY_FREE(root, &roots->roots, free(*root));
    interner_deinit(&roots->tops);
}
