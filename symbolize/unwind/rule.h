/* The rule cache: how to get from each address of one binary to its caller, worked out once by libdw. */
#pragma once

#include <elfutils/libdw.h>

#include "base/map.h"
#include "symbolize/arch/registers.h"
#include "symbolize/names/names.h"

enum rule_kind {
    RULE_NONE,      /* There is no unwind data here. */
    RULE_SIMPLE,    /* rule_apply() can step. */
    RULE_HARD,      /* It takes a DWARF expression, so libunwind must step. */
    RULE_SIGNAL,    /* Hard, and the caller was interrupted rather than calling. */
    RULE_OUTERMOST, /* There is no caller. */
};

/* The canonical frame address (CFA) is the caller's stack pointer. */
struct rule {
    uint8_t kind;
    uint8_t cfa_register;
    bool cfa_is_indirect;     /* The CFA is stored at the sum, as in a function that realigns its stack. */
    bool returns_by_register; /* `return_register` has the return address, which is not on the stack. */
    uint8_t return_register;
    callee_saved_mask saved;       /* A bit for each of callee_saved_registers that is on the stack. */
    callee_saved_mask saved_by_fp; /* Those of them whose offset counts from the frame pointer, not from the CFA. */
    int32_t cfa_offset, return_address_offset;
    int32_t saved_offsets[CALLEE_SAVED_COUNT];
};

struct rule_cache {
    const struct elf_file *file;
    struct names *names; /* For .debug_frame, which may be in a separate file. */
    Dwarf_CFI *eh_frame, *debug_frame;
    bool has_sought_debug_frame;
    Elf *whole_file;    /* Or NULL. */
    struct map indexes; /* An ELF address to its rule's index plus one. */
    ARRAY(struct rule) rules;
};

void rule_cache_init(struct rule_cache *cache, const struct elf_file *file, struct names *names);
void rule_cache_deinit(struct rule_cache *cache);

/* The result lasts until the next call. */
const struct rule *rule_cache_find(struct rule_cache *cache, uint64_t elf_address);

/* Steps to the caller by a simple rule. False if it needs a register that is unknown or a word that was not copied. */
bool rule_apply(const struct rule *rule, const struct stack_copy *stack, struct registers *registers);
