#include "symbolize/module.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/memory.h"

/* A position-independent program differs from a library by the slot that it keeps for debuggers. */
static bool is_program(const struct elf_file *file)
{
    GElf_Ehdr header;
    return (gelf_getehdr(file->elf, &header) && header.e_type == ET_EXEC) ||
           elf_file_dynamic_value(file, DT_DEBUG, UINT64_MAX) != UINT64_MAX;
}

static struct module *add_new(struct module_set *set, struct elf_file *file, const struct stat *status)
{
    struct module *module = must_alloc(sizeof *module);
    *module = (struct module){
        .id = set->free_ids.count ? set->free_ids.items[--set->free_ids.count] : (uint32_t)set->modules.count,
        .is_in_use = true,
        .file = file,
        .modified = status->st_mtim,
        .is_program = is_program(file),
        .jit = jit_recognise(file),
        .debug_search = set->debug_search,
    };
    module->names = names_open(file, &module->debug_search);
    rule_cache_init(&module->rules, file, module->names);
    ARRAY_PUSH(&set->modules, module);
    return module;
}

/* The size and name tell a stripped copy from the original, which has the same build id. */
static char *identify(const struct elf_file *file, const struct stat *status)
{
    const char *name = path_basename(file->path);
    if (file->build_id[0])
        return must_format("%s %jd %s", file->build_id, (intmax_t)status->st_size, name);
    return must_format("%ju:%ju %jd.%ld %s", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino,
                       (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec, name);
}

/* cp overwrites a binary in place once no process runs it. Our descriptor then leads to another program's bytes. */
static bool was_overwritten(const struct module *module)
{
    struct stat status;
    return fstat(module->file->fd, &status) == 0 &&
           (status.st_mtim.tv_sec != module->modified.tv_sec || status.st_mtim.tv_nsec != module->modified.tv_nsec);
}

static struct module *find_or_add(struct module_set *set, struct elf_file *file, const struct stat *status)
{
    AUTO_FREE char *identity = identify(file, status);
    uint32_t id = interner_add_text(&set->identities, identity);
    while (id < set->modules.count && was_overwritten(set->modules.items[id])) {
        AUTO_FREE char *successor = must_format("%s/", (const char *)interner_get(&set->identities, id));
        id = interner_add_text(&set->identities, successor);
    }
    if (id == set->modules.count)
        return add_new(set, file, status);
    elf_file_close(file);
    return set->modules.items[id];
}

struct module *module_set_add(struct module_set *set, int fd, int root_fd, const char *path)
{
    AUTO_CLOSE int owned_fd = fd;
    struct stat status;
    if (fstat(fd, &status) != 0)
        return NULL;
    /* A module holds its file open, so no other file can get its inode. */
    uint64_t key = file_identity(&status) ^ hash_bytes(path, strlen(path));
    struct module *module = map_get_pointer(&set->by_file, key);
    if (!module) {
        struct elf_file *file = elf_file_open(TAKE_FD(owned_fd), root_fd, path);
        if (!file)
            return NULL;
        size_t count = set->modules.count;
        module = find_or_add(set, file, &status);
        if (set->modules.count > count)
            map_put_pointer(&set->by_file, module->file_key = key, module);
    }
    module->is_in_use = true;
    return module;
}

static void close_module(struct module *module)
{
    fde_index_deinit(&module->fde_index);
    step_plan_cache_deinit(&module->plans);
    rule_cache_deinit(&module->rules);
    names_close(module->names);
    elf_file_close(module->file);
    free(module);
}

void module_set_deinit(struct module_set *set)
{
    ARRAY_FREE(entry, &set->modules, close_module(*entry));
    free(set->free_ids.items);
    interner_deinit(&set->identities);
    map_deinit(&set->by_file);
}

size_t module_set_drop_unused(struct module_set *set, void (*on_drop)(void *context, const struct module *module),
                              void *context)
{
    CLEANUP(interner_deinit) struct interner identities = TAKE_VALUE(set->identities, (struct interner){0});
    size_t count = TAKE_VALUE(set->modules.count, 0);
    for (uint32_t i = 0; i < count; i++) {
        struct module *module = set->modules.items[i];
        if (TAKE_VALUE(module->is_in_use, false)) {
            interner_add_text(&set->identities, interner_get(&identities, i));
            set->modules.items[set->modules.count++] = module;
            continue;
        }
        on_drop(context, module);
        map_remove(&set->by_file, module->file_key);
        ARRAY_PUSH(&set->free_ids, module->id);
        close_module(module);
    }
    return count - set->modules.count;
}

const struct fde_index *module_fde_index(struct module *module)
{
    if (!module->has_fde_index)
        fde_index_init(&module->fde_index, module->file);
    module->has_fde_index = true;
    return &module->fde_index;
}
