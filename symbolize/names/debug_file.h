/* Finds a binary's debug information, wherever it is kept, and checks that it belongs to that very build. */
#pragma once

#include "symbolize/names/names.h"

struct debug_info {
    struct elf_file *separate; /* NULL if the binary has its own DWARF, or nothing was found. */
    struct elf_file *shared;   /* What dwz moved out of several debug files into one; or NULL. */
    struct elf_file *mini;     /* Without `separate`: the symbols that the binary has in .gnu_debugdata; or NULL. */
    Dwarf *dwarf, *shared_dwarf;
    bool lacks_shared_file;  /* Then `dwarf` is NULL. */
    bool has_packed_section; /* One could not be decompressed. */
};

/* Finds `separate` and `mini`, and reads none of the DWARF. What is not found is left NULL. */
struct debug_info debug_info_find(const struct elf_file *file, const struct debug_search *search);

/* Fills in the rest. `file` must outlive `info`. */
void debug_info_load(struct debug_info *info, struct elf_file *file, const struct debug_search *search);
void debug_info_deinit(struct debug_info *info);

/* For a binary that is not at hand: its debug file, or a copy from before it was stripped; or NULL. */
struct elf_file *debug_file_find(const char *build_id, const char *path, const struct debug_search *search);
