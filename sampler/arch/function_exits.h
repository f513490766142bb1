/* Decodes machine code, to find where a function's calls end. A probe in the middle of an instruction, or in data,
 * would corrupt the target, so each address given here is one at which an instruction is known to start. */
#pragma once

#include "bpf/probes_shared.h"
#include "symbolize/module.h"

struct site {
    uint64_t elf_address;
    uint32_t roles; /* enum probe_role */
};

typedef ARRAY(struct site) site_list;

struct exits {
    site_list own;     /* Its entry first, then its returns and blind jumps, with those of its cold parts. */
    site_list callees; /* The returns and blind jumps of what it tail-calls. */
    bool has_tail_calls;
    bool is_blind;       /* It may return from somewhere that is in neither list. */
    bool loops_to_entry; /* Its first instruction may run again within one call. */
};

/* `size` may be 0 if there is unwind data. Returns why the function cannot be probed, or NULL.
 * The caller frees the lists in either case. */
const char *arch_find_exits(struct module *module, uint64_t elf_address, uint64_t size, struct exits *exits);

/* Whether the instruction there, which must be known to be one, can take a probe. */
bool arch_can_probe(const struct module *module, uint64_t elf_address);

/* Whether an instruction that can take a probe starts there, right after a call. Any address may be asked about. */
bool arch_is_return_site(struct module *module, uint64_t elf_address);

/* Adds to each site_list in `callees`, which is by ELF address, the return sites of up to `limit` direct calls. */
void arch_find_return_sites(struct module *module, const struct map *callees, size_t limit);
