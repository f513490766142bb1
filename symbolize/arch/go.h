/* What Go's conventions are on the architecture. */
#pragma once

#include "symbolize/go/goroutine.h"
#include "symbolize/unwind/rule.h"

/* The rule for a function that has lowered the stack pointer by `frame_size`. */
struct rule arch_go_rule(uint32_t frame_size);

/* Reads the slot from the first code after `text_start` that uses it. Its `offset_address` is an ELF address. */
struct go_slot arch_go_find_slot(const struct elf_file *file, uint64_t text_start);
