#include "profile/names/namesakes.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/files.h"
#include "base/interner.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "profile/names/place.h"

/* Finds the whole file of a namesake from its module and the part of its file that is known. */
struct file_index {
    struct interner texts;
    struct map files; /* By two texts: the position of a namesake plus one, or SEVERAL. */
};

#define SEVERAL UINT64_MAX
#define ANY_MODULE "/"

static void file_index_deinit(struct file_index *index)
{
    interner_deinit(&index->texts);
    map_deinit(&index->files);
}

static uint64_t key_of(struct file_index *index, const char *module, const char *file)
{
    uint32_t high = interner_add_text(&index->texts, module);
    return map_key_of_pair(high, interner_add_text(&index->texts, file));
}

static void index_file(struct file_index *index, const char *module, const char *known_part,
                       const struct namesake *items, size_t position)
{
    uint64_t key = key_of(index, module, known_part), known = map_get(&index->files, key);
    if (!known)
        map_put(&index->files, key, position + 1);
    else if (known != SEVERAL && strcmp(items[known - 1].file, items[position].file) != 0)
        map_put(&index->files, key, SEVERAL);
}

/* The position plus one of a namesake with the only file that fits, or 0, or SEVERAL. */
static uint64_t find_file(struct file_index *index, const char *module, const char *known_part)
{
    return map_get(&index->files, key_of(index, module, known_part));
}

static void complete_bare_files(struct namesake *items, size_t count, struct file_index *index)
{
    for (size_t i = 0; i < count; i++)
        if (*items[i].file && !items[i].is_file_unsure && !items[i].is_file_bare)
            index_file(index, items[i].module, path_basename(items[i].file), items, i);
    for (struct namesake *item = items; item < items + count; item++) {
        uint64_t found = item->is_file_bare ? find_file(index, item->module, item->file) : 0;
        if (found && found != SEVERAL)
            item->file = items[found - 1].file;
    }
}

static void complete_missing_files(struct namesake *items, size_t count, struct file_index *index)
{
    for (size_t i = 0; i < count; i++) {
        if (!*items[i].file || items[i].is_file_unsure)
            continue;
        /* A symbol table has files only for static functions, so one without is another. */
        if (strchr(items[i].file, '/') || !*items[i].module)
            index_file(index, items[i].module, "", items, i);
        index_file(index, ANY_MODULE, "", items, i);
        index_file(index, ANY_MODULE, items[i].file, items, i);
    }
    uint64_t anywhere = find_file(index, ANY_MODULE, "");
    bool may_be_anywhere = anywhere && anywhere != SEVERAL &&
                           (!*items[anywhere - 1].module || !place_is_compilation_unit(items[anywhere - 1].file));
    for (struct namesake *item = items; item < items + count; item++) {
        if (*item->file && (!item->is_file_unsure || find_file(index, ANY_MODULE, item->file)))
            continue;
        uint64_t found = find_file(index, item->module, "") ?: may_be_anywhere ? anywhere : 0;
        item->file = found && found != SEVERAL ? items[found - 1].file : "";
    }
}

static int compare_places(const void *first, const void *second)
{
    const struct namesake *a = first, *b = second;
    int order = place_compare(a->file, b->file);
    order = order ?: place_compare(a->module, b->module);
    return order ?: COMPARE(a->line, b->line);
}

bool namesakes_have_one_place(const struct namesake *a, const struct namesake *b)
{
    return compare_places(a, b) == 0;
}

static size_t count_with_file(const struct namesake *items, size_t count)
{
    size_t same = 1;
    while (same < count && strcmp(items[same].file, items->file) == 0)
        same++;
    return same;
}

/* The items have one file. Only a compilation unit that was built into several libraries makes several functions. */
static void join_modules(struct namesake *items, size_t count)
{
    const struct namesake *library = NULL;
    for (const struct namesake *item = items; item < items + count; item++) {
        if (!item->is_in_library)
            continue;
        if (library && strcmp(library->module, item->module) != 0 && place_is_compilation_unit(item->file))
            return;
        library = library ?: item;
    }
    const char *module = (library ?: &items[count - 1])->module;
    bool is_only_in_libraries = true;
    for (size_t i = 0; i < count; i++)
        is_only_in_libraries &= items[i].is_in_library || !*items[i].module;
    for (size_t i = 0; i < count; i++) {
        items[i].module = module;
        items[i].is_in_library = library && is_only_in_libraries;
    }
}

/* The items have one file. If they have only one first line between them, all get it. */
static void join_lines(struct namesake *items, size_t count)
{
    uint32_t line = 0;
    for (size_t i = 0; i < count; i++) {
        if (line && items[i].line && items[i].line != line)
            return;
        line = line ?: items[i].line;
    }
    for (size_t i = 0; i < count; i++)
        items[i].line = line;
}

/* Gives the items that have only a name, which come first, the place of the rest if that is a single one. */
static void join_placeless(struct namesake *items, size_t count)
{
    size_t placeless = 0;
    while (placeless < count && !*items[placeless].file && !*items[placeless].module)
        placeless++;
    const struct namesake *last = &items[count - 1];
    if (placeless == count || !namesakes_have_one_place(&items[placeless], last))
        return;
    for (struct namesake *item = items; item < items + placeless; item++)
        *item = (struct namesake){last->file, last->module, last->line, item->id, .is_in_library = last->is_in_library};
}

void namesakes_join(struct namesake *items, size_t count)
{
    if (count < 2)
        return;
    struct file_index index = {0};
    complete_bare_files(items, count, &index);
    complete_missing_files(items, count, &index);
    file_index_deinit(&index);

    qsort(items, count, sizeof *items, compare_places);
    for (size_t i = 0, same; i < count; i += same) {
        same = count_with_file(items + i, count - i);
        if (*items[i].file)
            join_modules(items + i, same);
        join_lines(items + i, same);
    }
    qsort(items, count, sizeof *items, compare_places);
    join_placeless(items, count);
}

static int compare_paths(const void *a, const void *b)
{
    return place_compare(**(const char **const *)a, **(const char **const *)b);
}

static size_t length_of_root(const char **const *paths, size_t count)
{
    const char *first = NULL;
    size_t length = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        if (!place_is_rooted(*paths[i]))
            continue;
        first = first ?: *paths[i];
        length = MIN(length, place_common_folder(first, *paths[i]));
    }
    return length;
}

/* Replaces each path with its shortest ending that no other has. */
static void shorten(const char ***paths, size_t count)
{
    qsort((void *)paths, count, sizeof *paths, compare_paths);
    size_t root = length_of_root(paths, count);
    const char *previous = "";
    for (size_t i = 0, end; i < count; i = end) {
        const char *path = *paths[i];
        for (end = i + 1; end < count && strcmp(*paths[end], path) == 0;)
            end++;
        size_t shared =
            MAX(place_common_ending(path, previous), end < count ? place_common_ending(path, *paths[end]) : 0);
        const char *ending = place_longer_ending(path, shared);
        if (place_is_rooted(path) && ending < path + root && strcmp(path + root, previous) != 0)
            ending = path + root;
        for (size_t same = i; same < end; same++)
            *paths[same] = ending;
        previous = path;
    }
}

/* Where a function is. The one with the lowest rank may be shown by its bare name. */
enum rank {
    RANK_PROGRAM,
    RANK_LIBRARY,
    RANK_SYSTEM,
    RANK_LOADER
};

static enum rank rank_of(const struct namesake *item)
{
    if (!item->is_in_library)
        return RANK_PROGRAM;
    return strchr(item->module, '/') ? RANK_LIBRARY : text_starts_with(item->module, "ld-") ? RANK_LOADER : RANK_SYSTEM;
}

/* The function that outranks all the others, or NULL. The program's "_start" is then called the same whether or not a
 * sample happened to fall in the loader's. */
static const struct namesake *find_principal(const struct namesake *items, size_t count)
{
    const struct namesake *best = items;
    for (const struct namesake *item = items; item < items + count; item++)
        best = rank_of(item) < rank_of(best) ? item : best;
    for (const struct namesake *item = items; item < items + count; item++)
        if (rank_of(item) == rank_of(best) && !namesakes_have_one_place(item, best))
            return NULL;
    return best;
}

/* The items have one file. A library's name is known with or without debug information, so it is preferred. */
static void choose_parts(struct namesake *items, size_t count, const struct namesake *principal,
                         struct file_index *modules)
{
    const struct namesake *last = &items[count - 1];
    for (struct namesake *item = items; item <= last; item++) {
        if (principal && namesakes_have_one_place(item, principal))
            continue;
        bool needs_module = !*item->file || strcmp(items->module, last->module) != 0;
        bool module_will_do = item->is_in_library && place_is_compilation_unit(item->file) &&
                              find_file(modules, item->module, "") != SEVERAL;
        item->shows_line = *item->file && item->line && items->line != last->line;
        item->shown_file = *item->file && !module_will_do ? item->file : NULL;
        item->shown_module = *item->module && (needs_module || module_will_do) ? item->module : NULL;
    }
}

void namesakes_tell_apart(struct namesake *items, size_t count)
{
    qsort(items, count, sizeof *items, compare_places);
    if (namesakes_have_one_place(items, &items[count - 1]))
        return;
    const struct namesake *principal = find_principal(items, count);
    CLEANUP(file_index_deinit) struct file_index by_module = {0};
    for (size_t i = 0; i < count; i++)
        index_file(&by_module, items[i].module, "", items, i);
    for (size_t i = 0, same; i < count; i += same) {
        same = count_with_file(items + i, count - i);
        choose_parts(items + i, same, principal, &by_module);
    }
    AUTO_FREE const char ***files = (const char ***)must_alloc(count * sizeof *files);
    AUTO_FREE const char ***modules = (const char ***)must_alloc(count * sizeof *modules);
    size_t file_count = 0, module_count = 0;
    for (struct namesake *item = items; item < items + count; item++) {
        if (item->shown_file)
            files[file_count++] = &item->shown_file;
        if (item->shown_module)
            modules[module_count++] = &item->shown_module;
    }
    shorten(files, file_count);
    shorten(modules, module_count);
}

char *namesake_label(const char *name, const char *file, uint32_t line, const char *module)
{
    if (!file && !module)
        return must_strdup(name);
    char number[16] = "";
    if (file && line)
        snprintf(number, sizeof number, ":%u", line);
    return must_format("%s (%s%s%s%s)", name, file ?: "", number, file && module ? ", " : "", module ?: "");
}
