/* Works out an unwind rule from the instructions, for code that has no unwind data, such as musl's. */
#pragma once

#include "symbolize/unwind/rule.h"

/* Where a frame is in the code of a binary. */
struct code_position {
    uint64_t pc;          /* An ELF address. */
    bool was_interrupted; /* Otherwise `pc` is a return address. */
};

enum deduction {
    DEDUCED_NOTHING,
    DEDUCED_PERHAPS, /* What seemed to be the return may be another function's, or the jump of a switch. */
    DEDUCED_SURELY,
};

/* Follows the code from the function's entry to the position, or else from there to a return. `function` is the symbol
 * that covers the position, or NULL. */
enum deduction deduce_rule(const struct elf_file *file, struct code_position position,
                           const struct code_symbol *function, struct rule *rule);

/* Whether the position is in the code by which a process or a thread begins. */
bool deduce_is_entry_point(const struct elf_file *file, struct code_position position);
