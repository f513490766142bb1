/* The answers for what constants.h says that perfspy cannot do on arm64. */
#include "sampler/arch/function_exits.h"
#include "sampler/arch/lock_writes.h"

const char *arch_find_exits(struct module *module, uint64_t elf_address, uint64_t size, struct exits *exits)
{
    (void)module, (void)elf_address, (void)size, (void)exits;
    return "perfspy cannot trace functions on " ARCH_NAME;
}

bool arch_can_probe(const struct module *module, uint64_t elf_address)
{
    (void)module, (void)elf_address;
    return false;
}

bool arch_is_return_site(struct module *module, uint64_t elf_address)
{
    (void)module, (void)elf_address;
    return false;
}

void arch_find_return_sites(struct module *module, const struct map *callees, size_t limit)
{
    (void)module, (void)callees, (void)limit;
}

enum write_effect arch_write_effect(pid_t tid, const uint64_t *registers, const struct lock *lock)
{
    (void)tid, (void)registers, (void)lock;
    return WRITE_OTHER;
}
