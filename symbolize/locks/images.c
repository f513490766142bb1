#include "symbolize/locks/images.h"

#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "symbolize/names/names.h"

struct lock_finder *lock_finder_new(void)
{
    return must_zalloc(sizeof(struct lock_finder));
}

static void free_index(struct variable_index *index)
{
    if (index)
        variable_index_deinit(index);
    free(index);
}

void lock_finder_free(struct lock_finder *finder)
{
    if (!finder)
        return;
    MAP_FREE(&finder->indexes, free_index);
    free(finder);
}

void lock_finder_forget_module(struct lock_finder *finder, const struct module *module)
{
    free_index(map_get_pointer(&finder->indexes, (uintptr_t)module));
    map_remove(&finder->indexes, (uintptr_t)module);
}

static struct variable_index *index_of(struct lock_finder *finder, struct module *module)
{
    struct variable_index *index = map_get_or_zalloc(&finder->indexes, (uintptr_t)module, sizeof *index);
    index->module = module;
    return index;
}

const char *image_file_name(const struct image *image)
{
    return path_basename(image->index->module->file->path);
}

static bool is_runtime(const struct image *image)
{
    static const char *const prefixes[] = {
        "libc.so",      "libc-2.",     "libm.so",    "libm-2.",  "libmvec.so", "libpthread",
        "libdl.so",     "librt.so",    "libutil.so", "ld-linux", "ld-2.",      "libresolv.so",
        "libstdc++.so", "libgcc_s.so", "libpython3", "python3",  VDSO_NAME,    NULL,
    };
    return text_starts_with_any(image_file_name(image), prefixes);
}

static void add_image(struct lock_finder *finder, const struct mapping *mapping, image_list *images)
{
    struct image image = {.index = index_of(finder, mapping->module), .load_bias = mapping->load_bias};
    if (ARRAY_ANY(known, images, known->index == image.index && known->load_bias == image.load_bias))
        return;
    image.is_runtime = is_runtime(&image);
    ARRAY_PUSH(images, image);
}

image_list images_list(struct lock_finder *finder, const struct address_space *space)
{
    image_list images = {0};
    ARRAY_EACH(mapping, &space->mappings)
        if (mapping->module && mapping->module->is_program)
            add_image(finder, mapping, &images);
    ARRAY_EACH(mapping, &space->mappings)
        if (mapping->module && !mapping->module->is_program)
            add_image(finder, mapping, &images);
    return images;
}

bool images_use_musl(const image_list *images)
{
    ARRAY_EACH(image, images) {
        /* Debian's musl is a plain libc.so, and a static program has only the symbols to show for it. */
        struct module *module = image->index->module;
        const char *name = image_file_name(image);
        uint64_t elf_address, size;
        if (text_starts_with(name, "ld-musl") || text_starts_with(name, "libc.musl") ||
            (text_starts_with(name, "libc.so") && names_find_symbol(module->names, "__dls3", &elf_address, &size)) ||
            (module->is_program && names_find_symbol(module->names, "__init_libc", &elf_address, &size)))
            return true;
    }
    return false;
}

static bool is_same_export(const struct variable *a, const struct variable *b)
{
    return a->exported_as && b->exported_as && a->size == b->size && strcmp(a->exported_as, b->exported_as) == 0;
}

static const struct variable *find_export(const variable_list *list, const struct variable *wanted)
{
    return ARRAY_FIND(variable, list, is_same_export(variable, wanted));
}

/* The program's copy of a library's variable is described only by the library. */
static struct type type_in_library(const image_list *images, const struct variable *copy)
{
    for (const struct image *library = images->items + 1; library < images->items + images->count; library++) {
        if (library->is_runtime || !find_export(variable_index_symbols(library->index), copy))
            continue;
        const struct variable *original = find_export(variable_index_all(library->index), copy);
        return original ? original->type : (struct type){0};
    }
    return (struct type){0};
}

bool images_locate(const image_list *images, const struct image *image, const struct variable *variable,
                   struct object *object)
{
    *object = (struct object){variable->elf_address + image->load_bias, variable->type, variable->name};
    const struct image *program = images->items;
    if (!variable->exported_as || !program->index->module->is_program)
        return true;
    if (image != program)
        return !find_export(variable_index_symbols(program->index), variable);
    if (!object->type.catalog)
        object->type = type_in_library(images, variable);
    return true;
}

const struct variable *images_variable_at(const image_list *images, uint64_t runtime_address,
                                          const struct image **image)
{
    ARRAY_EACH(candidate, images) {
        uint64_t elf_address = runtime_address - candidate->load_bias;
        if (!module_data_segment(candidate->index->module, elf_address))
            continue;
        *image = candidate;
        const variable_list *variables = variable_index_all(candidate->index);
        ARRAY_EACH(variable, variables)
            if (elf_address - variable->elf_address < variable->size)
                return variable;
    }
    return NULL;
}
