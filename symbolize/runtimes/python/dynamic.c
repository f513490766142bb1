#include "symbolize/runtimes/python/dynamic.h"

enum {
    MAX_HASH_CHAIN = 256,
};

bool dynamic_may_export(const struct elf_file *file, const char *name)
{
    struct {
        uint32_t bucket_count, first_symbol, bloom_count, bloom_shift;
    } header;
    uint64_t table = elf_file_dynamic_value(file, DT_GNU_HASH, 0);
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
