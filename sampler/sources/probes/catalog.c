#include "sampler/sources/probes/catalog.h"

#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"
#include "sampler/sources/probes/qt.h"
#include "symbolize/names/functions.h"

enum {
    MAX_RETURN_SITES = 32 /* Of one function, ahead of its calls. Others get their probes when they are seen. */
};

static void free_function(struct traced_function *function)
{
    free(function->name);
    free(function->exits.own.items);
    free(function->exits.callees.items);
    free(function->return_sites.items);
    free(function);
}

static struct traced_function *new_function(enum function_kind kind, const char *name)
{
    return MUST_COPY((struct traced_function){.kind = kind, .name = must_strdup(name)});
}

/* NULL if it cannot be probed. */
static struct traced_function *add_function(struct catalog *catalog, struct probed_file *file, enum function_kind kind,
                                            const struct found_function *found)
{
    struct traced_function *function = new_function(kind, found->name);
    const char *obstacle = found->is_resolver
                               ? "it only picks one of several variants when its library is loaded. Trace those instead"
                               : arch_find_exits(file->module, found->elf_address, found->size, &function->exits);
    if (obstacle) {
        inbox_add_note(catalog->inbox, "%s in %s is not traced, as %s.", found->name,
                       path_basename(file->module->file->path), obstacle);
        free_function(function);
        return NULL;
    }
    GElf_Shdr header;
    /* The C functions of a Go program have no package. */
    if (strchr(found->name, '.') && elf_file_section(file->module->file, ".go.buildinfo", &header))
        function->common_roles = ROLE_GO;
    function->is_part = found->is_part;
    file->has_spans = true;
    ARRAY_PUSH(&file->functions, function);
    return function;
}

static void refuse(struct catalog *catalog, const struct probed_file *file, const char *pattern, size_t count)
{
    const char *name = path_basename(file->module->file->path);
    inbox_add_note(catalog->inbox, "%s matches %zu functions in %s, where the limit is %d, so none of them is traced.",
                   pattern, count, name, MAX_MATCHES);
    if (count <= catalog->refused_count)
        return;
    catalog->refused_count = count;
    error_free(catalog->refusal);
    catalog->refusal =
        error_hint(error_new("cannot trace %s: it matches %zu functions in %s, and the limit is %d in one binary",
                             pattern, count, name, MAX_MATCHES),
                   "Narrow it. A flamegraph shows which functions are worth tracing.");
}

static void add_matches(struct catalog *catalog, struct probed_file *file)
{
    const struct trace_options *trace = catalog->trace;
    CLEANUP(map_deinit) struct map added = {0};
    for (size_t i = 0; i < trace->pattern_count; i++) {
        CLEANUP(found_function_list_deinit) found_function_list list = functions_find(file->module, trace->patterns[i]);
        catalog->has_matched[i] |= list.count > 0;
        if (list.count > MAX_MATCHES) {
            refuse(catalog, file, trace->patterns[i], list.count);
            continue;
        }
        ARRAY_EACH(found, &list) {
            if (map_add(&added, found->elf_address))
                add_function(catalog, file, FUNCTION_NAMED, found);
        }
    }
}

static void add_qt(struct catalog *catalog, struct probed_file *file)
{
    struct found_function found = {.name = "Qt's delivery of events"};
    uint32_t role = qt_find_delivery(file->module, &found.elf_address, &found.size);
    catalog->has_qt |= role != 0;
    struct traced_function *function = role ? add_function(catalog, file, FUNCTION_QT, &found) : NULL;
    if (function)
        function->exits.own.items[0].roles |= role;
}

static void add_unwinder(struct probed_file *file, const char *symbol, uint32_t role)
{
    uint64_t elf_address, size;
    if (!names_find_symbol(file->module->names, symbol, &elf_address, &size) ||
        !arch_can_probe(file->module, elf_address))
        return;
    struct traced_function *function = new_function(FUNCTION_UNWINDER, symbol);
    ARRAY_PUSH(&function->exits.own, (struct site){elf_address, role});
    ARRAY_PUSH(&file->functions, function);
}

static void add_unwinders(struct probed_file *file)
{
    add_unwinder(file, "__cxa_begin_catch", ROLE_CATCH);
    uint64_t elf_address, size;
    /* Another C library has another jmp_buf. In glibc, longjmp and _longjmp are aliases of the first. */
    if (names_find_symbol(file->module->names, "gnu_get_libc_version", &elf_address, &size)) {
        add_unwinder(file, "siglongjmp", ROLE_LONGJMP);
        add_unwinder(file, "__longjmp_chk", ROLE_LONGJMP);
    }
}

static void find_return_sites(struct probed_file *file)
{
    CLEANUP(map_deinit) struct map callees = {0};
    ARRAY_EACH(function, &file->functions) {
        if ((*function)->exits.is_blind)
            map_put_pointer(&callees, (*function)->exits.own.items[0].elf_address, &(*function)->return_sites);
    }
    if (callees.count)
        arch_find_return_sites(file->module, &callees, MAX_RETURN_SITES);
}

static void study(struct catalog *catalog, struct probed_file *file)
{
    add_matches(catalog, file);
    if (catalog->trace->qt_events)
        add_qt(catalog, file);
    add_unwinders(file);
    find_return_sites(file);
    ARRAY_EACH(function, &file->functions) {
        inbox_add_function(catalog->inbox, *function);
    }
}

struct probed_file *catalog_add(struct catalog *catalog, int fd, int root_fd, const char *path)
{
    AUTO_CLOSE int owned_fd = fd;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return NULL;
    const uint64_t identity[] = {status.st_dev, status.st_ino, (uint64_t)status.st_mtim.tv_sec,
                                 (uint64_t)status.st_mtim.tv_nsec};
    uint32_t id = interner_add(&catalog->identities, identity, sizeof identity);
    if (id == catalog->files.count) {
        struct probed_file *file = must_zalloc(sizeof *file);
        ARRAY_PUSH(&catalog->files, file);
        file->modules.debug_search = *catalog->debug_search;
        file->module = module_set_add(&file->modules, TAKE_FD(owned_fd), root_fd, path);
        if (file->module)
            study(catalog, file);
    }
    return catalog->files.items[id]->module ? catalog->files.items[id] : NULL;
}

void catalog_deinit(struct catalog *catalog)
{
    ARRAY_EACH(file, &catalog->files) {
        ARRAY_FREE(function, &(*file)->functions, free_function(*function));
        module_set_deinit(&(*file)->modules);
        free(*file);
    }
    free(catalog->files.items);
    interner_deinit(&catalog->identities);
    error_free(catalog->refusal);
}
