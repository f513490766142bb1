/* Go's table of functions. The smallest program has too much else in it for a mutation to find that, so an input is a
 * list of words to change in the table of gofmt, or in the record that leads to it. */
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "fuzz/targets/target.h"
#include "symbolize/go/table.h"

enum {
    PLACE_COUNT = 200,
    HEADER_SIZE = 72,
    MODULE_RECORD_SIZE = 48 * 8
};

struct change {
    uint32_t place, value;
};

static bool describe_all(const struct elf_file *file, const GElf_Shdr *text, uint64_t shift)
{
    CLEANUP(interner_deinit) struct interner strings = {0};
    struct go_table *table = go_table_open(file, &strings);
    size_t count = 0;
    for (uint64_t i = 0; table && i < PLACE_COUNT; i++) {
        struct source_frame frames[NAMES_MAX_INLINE_DEPTH];
        uint64_t address = text->sh_addr + (text->sh_size * i / PLACE_COUNT + shift) % text->sh_size;
        count += go_table_describe(table, address, frames) && go_table_locate(table, address, &(struct go_position){0});
    }
    go_table_close(table);
    return count > PLACE_COUNT / 2;
}

/* The record begins with the table's address. */
static size_t find_module_record(const char *bytes, size_t size, const GElf_Shdr *table)
{
    const char *record = memmem(bytes + table->sh_offset, size - table->sh_offset, &table->sh_addr, sizeof(uint64_t));
    FUZZ_REQUIRE(record);
    return (size_t)(record - bytes);
}

static bool run(const uint8_t *data, size_t size)
{
    size_t file_size;
    AUTO_FREE char *bytes = size < sizeof(struct change) ? NULL : file_read(&file_size, "%s", FUZZ_GO_PROGRAM);
    if (!bytes)
        return false;
    struct elf_file *file = elf_file_open(fuzz_file_new(bytes, file_size).fd, -1, "/gofmt");
    GElf_Shdr text, table;
    FUZZ_REQUIRE(file && elf_file_section(file, ".text", &text) && elf_file_section(file, ".gopclntab", &table));
    const struct {
        size_t offset, size;
    } parts[] = {{table.sh_offset, table.sh_size},
                 {table.sh_offset, table.sh_size},
                 {table.sh_offset, HEADER_SIZE},
                 {find_module_record(bytes, file_size, &table), MODULE_RECORD_SIZE}};
    struct change change;
    for (size_t i = 0; i + sizeof change <= size; i += sizeof change) {
        memcpy(&change, data + i, sizeof change);
        size_t part = change.place % COUNT_OF(parts), offset = (change.place & ~3U) % parts[part].size;
        FUZZ_REQUIRE(pwrite(file->fd, &change.value, sizeof change.value, (off_t)(parts[part].offset + offset)) > 0);
    }
    bool was_understood = describe_all(file, &text, change.value);
    elf_file_close(file);
    return was_understood;
}

static void make_seeds(fuzz_seeds *seeds)
{
    fuzz_add_seed(seeds, &(struct change){.place = 4096}, sizeof(struct change));
}

const struct fuzz_target go_table_target = {"go_table", run, make_seeds};
