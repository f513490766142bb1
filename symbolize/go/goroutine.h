/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What unwinding must be told of a thread of a Go program, which moves between two stacks: that of the goroutine that
 * it runs, and its own system stack, for the runtime and for C. This compiles for BPF too. */
#pragma once

#include <linux/types.h>

/* All zeros if the thread runs none. */
struct goroutine {
    __u64 stack_low, stack_high;
    __u64 pc, stack_pointer;    /* As it last saved them, on leaving its stack. */
    __u64 system_stack_pointer; /* As the thread last saved it, on leaving the system stack. */
};

/* Where a thread keeps its pointer to the runtime's record of what it runs. All zeros if the process has no Go. */
struct go_slot {
    __u64 offset;         /* From the thread pointer. */
    __u64 offset_address; /* In a library, where the loader has put that offset instead. */
};

static inline int goroutine_has(const struct goroutine *goroutine, __u64 address)
{
    return address - goroutine->stack_low < goroutine->stack_high - goroutine->stack_low;
}

static inline int go_slot_is_known(const struct go_slot *slot)
{
    return slot->offset || slot->offset_address;
}
