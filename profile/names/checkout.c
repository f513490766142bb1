#include "profile/names/checkout.h"

#include "base/memory.h"
#include "base/text.h"
#include "profile/names/place.h"

/* Folders whose contents are the same wherever they are. */
static const struct anchor {
    const char *mark, *name;
    int skipped; /* Folders after the mark that hold a version or a hash. */
} anchors[] = {
    {"/site-packages/", "site-packages/", 0},
    {"/dist-packages/", "site-packages/", 0},
    {"/node_modules/", "node_modules/", 0},
    {"/lib/python3.", "python3/", 1},
    {"/lib64/python3.", "python3/", 1},
    {"/include/c++/", "c++/", 1},
    {"/rustc/", "rustc/", 1},
    {"/.cargo/registry/src/", "cargo/", 1},
};

char *checkout_stable_path(const char *path)
{
    char *normal = place_normalize(path);
    for (const struct anchor *anchor = anchors; anchor < anchors + COUNT_OF(anchors); anchor++) {
        const char *rest = strstr(normal, anchor->mark);
        if (!rest)
            continue;
        rest += strlen(anchor->mark);
        for (int i = 0; i < anchor->skipped && strchr(rest, '/'); i++)
            rest = strchr(rest, '/') + 1;
        char *stable = must_format("%s%s", anchor->name, rest);
        free(normal);
        return stable;
    }
    return normal;
}

bool checkout_path_is_whole(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(anchors); i++)
        if (text_starts_with(path, anchors[i].name))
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
    ARRAY_EACH(root, &roots->roots) {
        free(*root);
    }
    free((void *)roots->roots.items);
    interner_deinit(&roots->tops);
}
