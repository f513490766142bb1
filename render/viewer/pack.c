#include "render/viewer/pack.h"

#include <errno.h>
#include <limits.h>
#include <resolv.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/gzip.h"

/* A browser's strings end at about 512 MB, and both the texts and the base64 are one. */
#define MAX_PACKED_BYTES ((size_t)350 << 20)

enum {
    BASE64_GROUPS = 1024 /* Written at a time. */
};

typedef ARRAY(char) byte_list;

void pack_init(struct pack *pack)
{
    *pack = (struct pack){.facts = json_object()};
    pack_text(pack, "");
}

void pack_deinit(struct pack *pack)
{
    json_decref(pack->facts);
    interner_deinit(&pack->texts);
    ARRAY_FREE(table, &pack->tables, (free((*table)->cells.items), free(*table)));
}

uint32_t pack_text(struct pack *pack, const char *bytes)
{
    AUTO_FREE char *text = text_printable(bytes);
    return interner_add_text(&pack->texts, text);
}

struct pack_table *pack_add_table(struct pack *pack, const char *name, const char *const *columns)
{
    struct pack_table *table = MUST_COPY((struct pack_table){.name = name, .columns = columns});
    ARRAY_PUSH(&pack->tables, table);
    return table;
}

uint32_t pack_add_row(struct pack_table *table, const double *cells, size_t size)
{
    ARRAY_EXTEND(&table->cells, cells, size / sizeof *cells);
    return table->row_count++;
}

static size_t width_of(const struct pack_table *table, size_t column, size_t column_count)
{
    uint32_t bits = 0;
    for (size_t i = column; i < table->cells.count; i += column_count) {
        double cell = table->cells.items[i];
        if (!(cell >= 0 && cell <= UINT32_MAX) || (uint32_t)cell != cell)
            return sizeof cell;
        bits |= (uint32_t)cell;
    }
    size_t width = 0;
    for (; bits; bits >>= CHAR_BIT)
        width++;
    return width;
}

/* Returns its width. */
static size_t add_column(byte_list *bytes, const struct pack_table *table, size_t column, size_t column_count)
{
    size_t width = width_of(table, column, column_count), count = table->row_count;
    AUTO_FREE char *planes = must_alloc(width * count + 1);
    for (size_t row = 0; row < count; row++) {
        double cell = table->cells.items[row * column_count + column];
        uint64_t bits = 0;
        if (width == sizeof cell)
            memcpy(&bits, &cell, sizeof cell);
        else
            bits = (uint32_t)cell;
        for (size_t byte = 0; byte < width; byte++)
            planes[byte * count + row] = (char)(bits >> CHAR_BIT * byte);
    }
    ARRAY_EXTEND(bytes, planes, width * count);
    return width;
}

static json_t *add_table(byte_list *bytes, const struct pack_table *table)
{
    size_t column_count = 0;
    while (table->columns[column_count])
        column_count++;
    json_t *widths = json_object();
    for (size_t column = 0; column < column_count; column++)
        json_object_set_new(widths, table->columns[column],
                            json_integer((json_int_t)add_column(bytes, table, column, column_count)));
    return json_pack("{sI so}", "count", (json_int_t)table->row_count, "widths", widths);
}

static void add_line(byte_list *bytes, const char *text)
{
    ARRAY_EXTEND(bytes, text, strlen(text));
    ARRAY_PUSH(bytes, '\n');
}

static byte_list lay_out(struct pack *pack)
{
    AUTO_FREE byte_list body = {0};
    ARRAY_EACH(text, &pack->texts.entries) {
        add_line(&body, text->bytes);
    }
    json_t *tables = json_object();
    json_t *head = json_pack("{sO sI so}", "facts", pack->facts, "textBytes", (json_int_t)body.count, "tables", tables);
    ARRAY_EACH(table, &pack->tables) {
        json_object_set_new(tables, (*table)->name, add_table(&body, *table));
    }
    AUTO_FREE char *json = json_dumps(head, JSON_COMPACT);
    json_decref(head);
    byte_list bytes = {0};
    add_line(&bytes, json ?: "");
    ARRAY_APPEND(&bytes, &body);
    return bytes;
}

static void write_base64(FILE *stream, const char *bytes, size_t size)
{
    const size_t step = (size_t)3 * BASE64_GROUPS;
    char text[4 * BASE64_GROUPS + 1];
    for (size_t done = 0; done < size; done += step) {
        b64_ntop((const unsigned char *)bytes + done, MIN(step, size - done), text, sizeof text);
        fputs(text, stream);
    }
}

struct error *pack_write(struct pack *pack, FILE *stream)
{
    AUTO_FREE byte_list bytes = lay_out(pack);
    if (bytes.count > MAX_PACKED_BYTES)
        return error_hint(error_new("cannot write html: its data would take %zu MB, and a browser opens %zu",
                                    bytes.count >> 20, MAX_PACKED_BYTES >> 20),
                          "Save it as .perfspy, and render a part with --from, --to or --thread.");
    AUTO_FREE char *zipped = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&zipped, &size);
    if (!memory)
        return error_from_errno(errno, "cannot compress");
    struct error *error = gzip_write(bytes.items, bytes.count, memory);
    bool has_failed = ferror(memory);
    if (fclose(memory) != 0 || has_failed)
        error = error ?: error_from_errno(ENOMEM, "cannot compress");
    if (!error)
        write_base64(stream, zipped, size);
    return error;
}
