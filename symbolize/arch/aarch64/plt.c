#include "symbolize/arch/plt.h"

#include "symbolize/arch/aarch64/instructions.h"

/* A stub is "adrp x16, PAGE; ldr x17, [x16, OFFSET]; add; br x17". Branch protection adds an instruction before that,
 * or before the last. */
uint64_t arch_plt_slot(const struct elf_file *file, uint64_t section_start, uint64_t elf_address)
{
    const uint32_t landing_pad = 0xd503245f; /* bti c */
    const uint64_t max_size = 6ULL * INSTRUCTION_SIZE, page_size = 4096;
    uint64_t last = elf_address - elf_address % INSTRUCTION_SIZE;
    last += instruction_at(file, last) == landing_pad ? INSTRUCTION_SIZE : 0;
    for (uint64_t at = last; at >= section_start && last - at < max_size; at -= INSTRUCTION_SIZE) {
        uint32_t page = instruction_at(file, at), load = instruction_at(file, at + INSTRUCTION_SIZE);
        if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
            continue;
        uint64_t pages = (uint64_t)signed_field_of(page, 5, 19) << 2 | field_of(page, 29, 2);
        return (at / page_size + pages) * page_size + field_of(load, 10, 12) * sizeof(uint64_t);
    }
    return 0;
}
