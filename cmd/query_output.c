#include "cmd/query_output.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"

enum {
    MEASURED_ROWS = 1000,
    MAX_PADDED_WIDTH = 100, /* One long name should not push every row's other columns out of sight. */
    REAL_DIGITS = 15        /* As in SQLite's own text. */
};

static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static bool has_column(const struct query_output *output, const char *name)
{
    ARRAY_EACH(column, &output->columns) {
        if (strcmp(column->name, name) == 0)
            return true;
    }
    return false;
}

void query_output_init(struct query_output *output, sqlite3_stmt *statement, enum row_style style)
{
    *output = (struct query_output){.statement = statement, .style = style};
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        AUTO_FREE char *given = text_printable(sqlite3_column_name(statement, i) ?: "");
        char *name = must_strdup(given);
        for (int number = 2; has_column(output, name); number++) {
            free(name);
            name = must_format("%s_%d", given, number);
        }
        ARRAY_PUSH(&output->columns, (struct query_column){.name = name, .width = width_of(name)});
    }
}

static bool is_text(int type)
{
    return type == SQLITE_TEXT || type == SQLITE_BLOB;
}

/* NULL is empty, and a blob is spelled like any other bytes. */
static char *cell_text(sqlite3_stmt *statement, int column)
{
    const char *bytes = (const char *)sqlite3_column_text(statement, column) ?: "";
    size_t size = (size_t)sqlite3_column_bytes(statement, column);
    if (strlen(bytes) == size)
        return text_printable(bytes);
    char *text = must_alloc(size * 4 + 1), *end = text;
    for (const char *piece = bytes; piece <= bytes + size; piece += strlen(piece) + 1) {
        AUTO_FREE char *printable = text_printable(piece);
        end = stpcpy(piece == bytes ? end : stpcpy(end, "\\x00"), printable);
    }
    return text;
}

static json_t *cell_json(sqlite3_stmt *statement, int column)
{
    int type = sqlite3_column_type(statement, column);
    if (is_text(type)) {
        AUTO_FREE char *text = cell_text(statement, column);
        return json_string(text);
    }
    if (type == SQLITE_INTEGER)
        return json_integer(sqlite3_column_int64(statement, column));
    double number = sqlite3_column_double(statement, column);
    return type == SQLITE_FLOAT && isfinite(number) ? json_real(number) : json_null();
}

static void print_json_row(const struct query_output *output)
{
    json_t *row = json_object();
    for (size_t i = 0; i < output->columns.count; i++)
        json_object_set_new(row, output->columns.items[i].name, cell_json(output->statement, (int)i));
    fputs(output->row_count ? ",\n  " : "\n  ", stdout);
    json_dumpf(row, stdout, JSON_REAL_PRECISION(REAL_DIGITS));
    json_decref(row);
}

static void print_csv_field(const char *text, bool is_name, bool is_last)
{
    /* A spreadsheet runs what starts like this, even in quotes. Some split fields at a semicolon. */
    char first = text[strspn(text, " ")];
    bool is_formula = is_name && first && strchr("=+-@", first);
    bool needs_quotes = strpbrk(text, ",;\"");
    fputs(needs_quotes ? "\"" : "", stdout);
    fputs(is_formula ? "'" : "", stdout);
    for (; *text; text++) {
        if (*text == '"')
            putchar('"');
        putchar(*text);
    }
    fputs(needs_quotes ? "\"" : "", stdout);
    putchar(is_last ? '\n' : ',');
}

static void print_csv_row(const struct query_output *output)
{
    for (size_t i = 0; i < output->columns.count; i++) {
        bool is_name = is_text(sqlite3_column_type(output->statement, (int)i));
        AUTO_FREE char *text = cell_text(output->statement, (int)i);
        print_csv_field(text, is_name, i + 1 == output->columns.count);
    }
}

static void print_table_cell(const struct query_output *output, size_t index, const char *text)
{
    const struct query_column *column = &output->columns.items[index];
    bool is_last = index + 1 == output->columns.count;
    int padding = (int)(column->width - MIN(column->width, width_of(text)));
    printf("%*s%s%*s%s", column->has_text ? 0 : padding, "", text, column->has_text && !is_last ? padding : 0, "",
           is_last ? "\n" : "  ");
}

/* Not before the first row, so that a query that fails at once prints nothing. */
static void begin(struct query_output *output)
{
    if (TAKE_VALUE(output->has_begun, true))
        return;
    if (output->style == ROWS_JSON)
        putchar('[');
    for (size_t i = 0; i < output->columns.count; i++) {
        if (output->style == ROWS_CSV)
            print_csv_field(output->columns.items[i].name, true, i + 1 == output->columns.count);
        else if (output->style == ROWS_TABLE)
            print_table_cell(output, i, output->columns.items[i].name);
    }
}

static void flush_cells(struct query_output *output)
{
    begin(output);
    size_t column = 0;
    ARRAY_EACH(cell, &output->cells) {
        print_table_cell(output, column, *cell);
        free(*cell);
        column = column + 1 == output->columns.count ? 0 : column + 1;
    }
    output->cells.count = 0;
}

static void keep_cells(struct query_output *output)
{
    for (size_t i = 0; i < output->columns.count; i++) {
        struct query_column *column = &output->columns.items[i];
        bool has_text = is_text(sqlite3_column_type(output->statement, (int)i));
        char *text = cell_text(output->statement, (int)i);
        ARRAY_PUSH(&output->cells, text);
        if (!output->has_begun) {
            column->has_text |= has_text;
            column->width = MAX(column->width, MIN(width_of(text), MAX_PADDED_WIDTH));
        }
    }
}

void query_output_add_row(struct query_output *output)
{
    if (output->style == ROWS_TABLE) {
        keep_cells(output);
        if (output->row_count >= MEASURED_ROWS)
            flush_cells(output);
    } else {
        begin(output);
        (output->style == ROWS_JSON ? print_json_row : print_csv_row)(output);
    }
    output->row_count++;
}

void query_output_finish(struct query_output *output)
{
    flush_cells(output);
    if (output->style == ROWS_JSON)
        puts(output->row_count ? "\n]" : "]");
}

void query_output_deinit(struct query_output *output)
{
    ARRAY_EACH(column, &output->columns) {
        free(column->name);
    }
    ARRAY_EACH(cell, &output->cells) {
        free(*cell);
    }
    free(output->columns.items);
    free(output->cells.items);
}
