/* Which unwind entry (FDE) covers an address. That gives a function with no symbol its start, and leads libunwind to
 * the entry in a binary that has no .eh_frame_hdr. */
#pragma once

#include <elfutils/libdw.h>

#include "symbolize/elf_file.h"

struct fde_range {
    uint64_t start, end;  /* ELF addresses of the code. */
    uint64_t fde_address; /* Of the entry itself; 0 if it is in .debug_frame, which is not loaded. */
};

struct fde_index {
    ARRAY(struct fde_range) ranges;
    const Elf_Data *eh_frame; /* Owned by the file; NULL if there is none. */
    uint64_t eh_frame_address;
};

void fde_index_init(struct fde_index *index, struct elf_file *file);
void fde_index_deinit(struct fde_index *index);

/* NULL if no entry covers the address. */
const struct fde_range *fde_index_find(const struct fde_index *index, uint64_t elf_address);

/* How the entries that belong to this CIE write their addresses. */
uint8_t cie_address_encoding(const Dwarf_CIE *cie);

/* 0 for a format of varying size, which no compiler uses for an address. */
size_t cfi_encoded_size(uint8_t encoding);
