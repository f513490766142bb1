#include "symbolize/arch/plt.h"

#include <string.h>

enum {
    SHORT_STUB_SIZE = 8,
    LONG_STUB_SIZE = 16,
};

/* The slot of the stub that starts at `start`, if there is one and it reaches as far as `elf_address`. */
static uint64_t decode_stub(const struct elf_file *file, uint64_t start, uint64_t elf_address)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa}, load_r11d[] = {0x41, 0xbb}, bnd_prefix = 0xf2,
                         jump_through_slot[] = {0xff, 0x25}, push = 0x68;
    uint8_t code[2 * LONG_STUB_SIZE] = {0};
    if (!elf_file_read(file, start, code, LONG_STUB_SIZE) && !elf_file_read(file, start, code, SHORT_STUB_SIZE))
        return 0;

    int32_t displacement;
    size_t at = memcmp(code, endbr64, sizeof endbr64) == 0 ? sizeof endbr64 : 0;
    if (memcmp(code + at, load_r11d, sizeof load_r11d) == 0) /* mold passes the relocation's number there. */
        at += sizeof load_r11d + sizeof(uint32_t);
    at += code[at] == bnd_prefix;
    if (memcmp(code + at, jump_through_slot, sizeof jump_through_slot) != 0)
        return 0;
    memcpy(&displacement, code + at + sizeof jump_through_slot, sizeof displacement);
    at += sizeof jump_through_slot + sizeof displacement;

    size_t size = at > SHORT_STUB_SIZE || code[at] == push ? LONG_STUB_SIZE : SHORT_STUB_SIZE;
    return elf_address - start < size ? start + at + (uint64_t)displacement : 0;
}

uint64_t arch_plt_slot(const struct elf_file *file, uint64_t section_start, uint64_t elf_address)
{
    /* Linkers do not all record the size of a stub, so try both. */
    uint64_t offset = elf_address - section_start;
    return decode_stub(file, elf_address - offset % LONG_STUB_SIZE, elf_address)
               ?: decode_stub(file, elf_address - offset % SHORT_STUB_SIZE, elf_address);
}
