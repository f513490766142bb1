/* Finds the arrays of PyMethodDef in a binary's data, by their shape. */
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "symbolize/runtimes/python/native_names.h"

enum {
    MAX_DATA_SIZE = 32 << 20, /* For all segments together, and for the relocations. */
    MAX_NAME_SIZE = 64,

    /* Of ml_flags, which the stable ABI fixes. */
    METHOD_VARARGS = 0x1,
    METHOD_KEYWORDS = 0x2,
    METHOD_NO_ARGUMENTS = 0x4,
    METHOD_ONE_ARGUMENT = 0x8,
    METHOD_BINDING = 0x10 | 0x20 | 0x40,
    METHOD_FASTCALL = 0x80,
    METHOD_WITH_CLASS = 0x200,
};

struct method_def {
    uint64_t name, function, flags, doc;
};

struct method {
    uint64_t function;
    uint32_t name_id;
    bool is_in_array; /* A lone match could be chance, so it gives no name, but makes another name for that address
                         ambiguous. */
};

typedef ARRAY(struct method) method_list;
typedef ARRAY(Elf64_Rela) relocation_list;

static relocation_list read_relocations(const struct elf_file *file)
{
    relocation_list relocations = {0};
    uint64_t size = elf_file_dynamic_value(file, DT_RELASZ, 0);
    size_t count = size <= MAX_DATA_SIZE ? size / sizeof(Elf64_Rela) : 0;
    ARRAY_RESERVE(&relocations, count);
    if (count &&
        elf_file_read(file, elf_file_dynamic_value(file, DT_RELA, 0), relocations.items, count * sizeof(Elf64_Rela)))
        relocations.count = count;
    return relocations;
}

/* As the loader would with a bias of 0, except that a pointer to a symbol stays NULL. Packed relocations need
 * nothing, as their addends are in place. */
static void relocate(const relocation_list *relocations, const GElf_Phdr *segment, char *data)
{
    ARRAY_EACH(relocation, relocations) {
        uint64_t offset = relocation->r_offset - segment->p_vaddr;
        if (ELF64_R_SYM(relocation->r_info) == STN_UNDEF && offset <= segment->p_filesz - sizeof(uint64_t))
            memcpy(data + offset, &relocation->r_addend, sizeof(uint64_t));
    }
}

static bool is_calling_convention(uint64_t flags)
{
    switch (flags & ~(uint64_t)METHOD_BINDING) {
    case METHOD_VARARGS:
    case METHOD_VARARGS | METHOD_KEYWORDS:
    case METHOD_NO_ARGUMENTS:
    case METHOD_ONE_ARGUMENT:
    case METHOD_FASTCALL:
    case METHOD_FASTCALL | METHOD_KEYWORDS:
    case METHOD_FASTCALL | METHOD_KEYWORDS | METHOD_WITH_CLASS:
        return true;
    default:
        return false;
    }
}

static bool read_identifier(const struct elf_file *file, uint64_t elf_address, char name[MAX_NAME_SIZE + 1])
{
    size_t size = elf_file_read_some(file, elf_address, name, MAX_NAME_SIZE);
    name[size] = '\0';
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    return length && length < size && !name[length];
}

static bool is_method(const struct elf_file *file, const struct method_def *def, char name[MAX_NAME_SIZE + 1])
{
    if (!def->name || !is_calling_convention(def->flags) || (def->doc && !elf_file_segment_at(file, def->doc)))
        return false;
    const GElf_Phdr *code = elf_file_segment_at(file, def->function);
    return (!def->function || (code && code->p_flags & PF_X)) && read_identifier(file, def->name, name);
}

static void find_methods(const struct elf_file *file, const GElf_Phdr *segment, const char *data,
                         struct interner *names, method_list *methods)
{
    size_t run_start = methods->count;
    struct method_def def;
    for (size_t offset = -segment->p_vaddr % sizeof(uint64_t); offset + sizeof def <= segment->p_filesz;) {
        char name[MAX_NAME_SIZE + 1];
        memcpy(&def, data + offset, sizeof def);
        if (is_method(file, &def, name)) {
            ARRAY_PUSH(methods, (struct method){def.function, interner_add_text(names, name), false});
            offset += sizeof def;
            continue;
        }
        for (; run_start < methods->count; run_start++)
            methods->items[run_start].is_in_array = !def.name && !def.function;
        offset += sizeof(uint64_t);
    }
}

bool python_is_extension(const char *path)
{
    return strstr(path_basename(path), ".cpython-3") || strstr(path_basename(path), ".abi3.");
}

void python_builtins_init(struct python_builtins *builtins, const struct elf_file *file)
{
    *builtins = (struct python_builtins){0};
    AUTO_FREE relocation_list relocations = read_relocations(file);
    AUTO_FREE method_list methods = {0};
    uint64_t size_left = MAX_DATA_SIZE;
    ARRAY_EACH(segment, &file->segments) {
        uint64_t size = segment->p_filesz, cost = size + relocations.count;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W) || size < sizeof(struct method_def) ||
            size > size_left || cost > size_left)
            continue;
        size_left -= cost;
        AUTO_FREE char *data = must_alloc(size);
        if (!elf_file_read(file, segment->p_vaddr, data, size))
            continue;
        relocate(&relocations, segment, data);
        find_methods(file, segment, data, &builtins->names, &methods);
    }

    /* Cython gives each function a PyMethodDef of its own. */
    bool takes_lone = python_is_extension(file->path);
    ARRAY_EACH(method, &methods) {
        if ((method->is_in_array || takes_lone) && method->function)
            map_put(&builtins->by_address, method->function, method->name_id + 1);
    }
    ARRAY_EACH(method, &methods) {
        if (map_get(&builtins->by_address, method->function) != method->name_id + 1)
            map_remove(&builtins->by_address, method->function);
    }
}

void python_builtins_deinit(struct python_builtins *builtins)
{
    map_deinit(&builtins->by_address);
    interner_deinit(&builtins->names);
}

const char *python_builtins_find(const struct python_builtins *builtins, uint64_t elf_address)
{
    uint64_t id_plus_one = map_get(&builtins->by_address, elf_address);
    return id_plus_one ? interner_get(&builtins->names, (uint32_t)id_plus_one - 1) : NULL;
}
