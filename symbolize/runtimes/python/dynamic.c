#include "symbolize/runtimes/python/dynamic.h"

enum {
    MAX_DYNAMIC_ENTRIES = 512,
    MAX_HASH_CHAIN = 256,
};

uint64_t dynamic_value(const struct elf_file *file, int64_t tag)
{
    const GElf_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
    if (!segment)
        return 0;
    Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES];
    size_t count = (segment->p_filesz < sizeof entries ? segment->p_filesz : sizeof entries) / sizeof entries[0];
    if (!elf_file_read(file, segment->p_vaddr, entries, count * sizeof entries[0]))
        return 0;
    for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++) {
        if (entries[i].d_tag == tag)
            return entries[i].d_un.d_val;
    }
    return 0;
}

bool dynamic_may_export(const struct elf_file *file, const char *name)
{
    struct {
        uint32_t bucket_count, first_symbol, bloom_count, bloom_shift;
    } header;
    uint64_t table = dynamic_value(file, DT_GNU_HASH);
    if (!table || !elf_file_read(file, table, &header, sizeof header) || !header.bucket_count)
        return true;

    uint32_t hash = (uint32_t)elf_gnu_hash(name), symbol, chained;
    uint64_t buckets = table + sizeof header + header.bloom_count * sizeof(uint64_t);
    uint64_t chains = buckets + header.bucket_count * sizeof symbol;
    if (!elf_file_read(file, buckets + hash % header.bucket_count * sizeof symbol, &symbol, sizeof symbol))
        return true;
    if (!symbol || symbol < header.first_symbol)
        return false;

    /* A chain has the hashes of its symbols, with the lowest bit given over to marking the last. */
    for (size_t i = 0; i < MAX_HASH_CHAIN; i++) {
        uint64_t link = chains + (symbol - header.first_symbol + i) * sizeof chained;
        if (!elf_file_read(file, link, &chained, sizeof chained) || (chained | 1) == (hash | 1))
            return true;
        if (chained & 1)
            return false;
    }
    return true;
}
