#include "symbolize/go/table.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "symbolize/go/module_data.h"

enum {
    MAX_FUNCTIONS = 16 << 20,
    MAX_NAME_SIZE = 2048,
    MAX_CHANGES = 1 << 20, /* Of one value in one function. */
    FLAG_WRITES_STACK_POINTER = 2,
    INDEX_OF_INLINED_CALL = 2, /* Among a function's tables of values. */
    INDEX_OF_INLINE_TREE = 3,  /* Among its other data. */
};

/* The offsets count from the header. */
struct header {
    uint32_t magic;
    uint8_t padding[2], instruction_alignment, pointer_size;
    uint64_t function_count, file_count, unused;
    uint64_t names, units, files, values, functions;
};

struct index_entry {
    uint32_t text_offset, record_offset;
};

/* A function's record. `start_line` is there from Go 1.20. The offsets of its further values and data follow. */
struct record {
    uint32_t text_offset, name, argument_size, deferred_return;
    uint32_t frame_sizes, files, lines, value_count, first_file;
    uint32_t start_line;
    uint8_t id, flags, padding, data_count;
};

union inlined_call {
    struct {
        uint32_t parent_and_id, file, line, name, call_offset;
    } in_1_18;
    struct {
        uint32_t id, name, call_offset, start_line;
    } in_1_20;
};

struct go_table {
    const struct elf_file *file;
    struct interner *strings;
    struct go_module_data module;
    struct header header;
    struct index_entry *index; /* It has one more entry, where the last function ends. */
};

struct function {
    struct record record;
    uint64_t extras; /* The ELF address of what follows the record. */
    uint32_t offset; /* Of the instruction that was asked about, from the entry. */
};

struct go_table *go_table_open(const struct elf_file *file, struct interner *strings)
{
    struct go_table table = {.file = file, .strings = strings};
    const struct header *header = &table.header;
    if (!go_module_data_find(file, &table.module) ||
        !elf_file_read(file, table.module.table, &table.header, sizeof table.header) ||
        header->function_count > MAX_FUNCTIONS || !header->instruction_alignment)
        return NULL;
    size_t size = (header->function_count + 1) * sizeof *table.index;
    AUTO_FREE struct index_entry *index = must_alloc(size);
    if (!elf_file_read(file, table.module.table + header->functions, index, size))
        return NULL;
    table.index = TAKE_POINTER(index);
    return MUST_COPY(table);
}

void go_table_close(struct go_table *table)
{
    if (table)
        free(table->index);
    free(table);
}

static bool read_record(const struct go_table *table, uint64_t elf_address, struct function *function)
{
    struct record *record = &function->record;
    bool has_line = table->header.magic != GO_MAGIC_1_18;
    size_t size = sizeof *record - (has_line ? 0 : sizeof record->start_line);
    function->extras = elf_address + size;
    if (!elf_file_read(table->file, elf_address, record, size))
        return false;
    if (!has_line) {
        uint32_t last = TAKE_VALUE(record->start_line, 0);
        memcpy((char *)record + offsetof(struct record, id), &last, sizeof last);
    }
    return true;
}

static bool find_function(const struct go_table *table, uint64_t elf_address, struct function *function)
{
    const struct index_entry *index = table->index;
    uint64_t offset = elf_address - table->module.text;
    size_t low = 0, high = table->header.function_count;
    if (offset < index[low].text_offset || offset >= index[high].text_offset)
        return false;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(index[middle].text_offset <= offset ? &low : &high) = middle;
    }
    function->offset = (uint32_t)offset - index[low].text_offset;
    return read_record(table, table->module.table + table->header.functions + index[low].record_offset, function);
}

/* A table of values is pairs of varints: a change of the value, and for how many instructions it then holds. Gives -1
 * where there is no value. */
static int32_t value_at(const struct go_table *table, uint32_t values, uint32_t offset)
{
    const size_t max_pair_size = 10;
    uint8_t window[512];
    struct cursor bytes = cursor_of(window, 0);
    uint64_t next = table->module.table + table->header.values + values, end = 0, change, length;
    uint32_t value = UINT32_MAX;
    for (size_t count = 0; values && count < MAX_CHANGES; count++) {
        if (cursor_left(bytes) < max_pair_size) {
            next -= cursor_left(bytes);
            bytes = cursor_of(window, elf_file_read_some(table->file, next, window, sizeof window));
            next += cursor_left(bytes);
        }
        if (!cursor_read_varint(&bytes, &change) || (!change && count) || !cursor_read_varint(&bytes, &length))
            break;
        value += (uint32_t)(change >> 1 ^ -(change & 1));
        end += length * table->header.instruction_alignment;
        if (offset < end)
            return (int32_t)value;
    }
    return -1;
}

static uint32_t read_u32(const struct go_table *table, uint64_t array, uint64_t index, uint32_t fallback)
{
    uint32_t value;
    return elf_file_read(table->file, array + index * sizeof value, &value, sizeof value) ? value : fallback;
}

static void read_text(const struct go_table *table, uint64_t offset, char text[MAX_NAME_SIZE])
{
    text[elf_file_read_some(table->file, table->module.table + offset, text, MAX_NAME_SIZE - 1)] = '\0';
}

/* As Go's own tools do, this leaves out the types of a generic function. */
static const char *read_name(const struct go_table *table, uint32_t offset)
{
    char text[MAX_NAME_SIZE];
    read_text(table, table->header.names + offset, text);
    char *open = strchr(text, '['), *close = strrchr(text, ']');
    if (!open || close < open || !strstr(open, "go.shape"))
        return *text ? interner_keep(table->strings, text) : NULL;
    AUTO_FREE char *name = must_format("%.*s[...%s", (int)(open - text), text, close);
    return interner_keep(table->strings, name);
}

static struct source_frame place_of(const struct go_table *table, const struct record *record, uint32_t offset)
{
    int32_t file = value_at(table, record->files, offset), line = value_at(table, record->lines, offset);
    uint32_t path = file < 0 ? UINT32_MAX
                             : read_u32(table, table->module.table + table->header.units,
                                        (uint64_t)record->first_file + (uint32_t)file, UINT32_MAX);
    if (path == UINT32_MAX)
        return (struct source_frame){0};
    char text[MAX_NAME_SIZE];
    read_text(table, table->header.files + path, text);
    /* The wrapper that lets assembly call a function has its name. With a place, it would count as a namesake. */
    if (strcmp(text, "<autogenerated>") == 0)
        return (struct source_frame){0};
    return (struct source_frame){.file = interner_keep(table->strings, text), .line = line > 0 ? (uint32_t)line : 0};
}

bool go_table_locate(const struct go_table *table, uint64_t elf_address, struct go_position *position)
{
    struct function function;
    if (!find_function(table, elf_address, &function))
        return false;
    int32_t frame_size = value_at(table, function.record.frame_sizes, function.offset);
    *position = (struct go_position){read_name(table, function.record.name), (uint32_t)frame_size,
                                     function.record.flags & FLAG_WRITES_STACK_POINTER};
    return frame_size >= 0 && position->function;
}

/* If the code at `function->offset` was inlined, this names it in `frame`, and moves the offset to the call. */
static bool leave_inlined_call(const struct go_table *table, struct function *function, struct source_frame *frame)
{
    const struct record *record = &function->record;
    if (record->value_count <= INDEX_OF_INLINED_CALL || record->data_count <= INDEX_OF_INLINE_TREE)
        return false;
    uint32_t tree = read_u32(table, function->extras, (uint64_t)record->value_count + INDEX_OF_INLINE_TREE, UINT32_MAX);
    int32_t index = value_at(table, read_u32(table, function->extras, INDEX_OF_INLINED_CALL, 0), function->offset);
    bool is_old = table->header.magic == GO_MAGIC_1_18;
    union inlined_call call;
    size_t size = is_old ? sizeof call.in_1_18 : sizeof call.in_1_20;
    if (tree == UINT32_MAX || index < 0 ||
        !elf_file_read(table->file, table->module.function_data + tree + (uint64_t)index * size, &call, size))
        return false;
    frame->function = read_name(table, is_old ? call.in_1_18.name : call.in_1_20.name);
    frame->function_line = is_old ? 0 : call.in_1_20.start_line;
    function->offset = is_old ? call.in_1_18.call_offset : call.in_1_20.call_offset;
    return true;
}

size_t go_table_describe(const struct go_table *table, uint64_t elf_address,
                         struct source_frame frames[NAMES_MAX_INLINE_DEPTH])
{
    struct function function;
    /* With Go's own linker, the table also has entries for C functions, with no values. */
    if (!find_function(table, elf_address, &function) || !function.record.frame_sizes)
        return 0;
    struct source_frame *first = frames + NAMES_MAX_INLINE_DEPTH;
    do
        *--first = place_of(table, &function.record, function.offset);
    while (first > frames && leave_inlined_call(table, &function, first));
    first->function = read_name(table, function.record.name);
    first->function_line = first->file ? function.record.start_line : 0;
    size_t count = (size_t)(frames + NAMES_MAX_INLINE_DEPTH - first);
    memmove(frames, first, count * sizeof *frames);
    return count;
}
