#include "render/report/query_report.h"

#include "base/text.h"
#include "render/report/document.h"
#include "render/report/json_values.h"

enum {
    MEASURED_ROWS = 1000, /* A table's first rows are kept back, until they have settled its widths. */
    REAL_DIGITS = 15      /* As in SQLite's own text. */
};

static bool has_column(const struct table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].heading, name) == 0)
            return true;
    return false;
}

/* A name that is taken gets a number, as the keys of a JSON object must differ. */
static struct table table_of_statement(sqlite3_stmt *statement)
{
    int count = sqlite3_column_count(statement);
    struct table table = {.columns = must_zalloc(((size_t)count + 1) * sizeof *table.columns)};
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *given = text_printable(sqlite3_column_name(statement, i) ?: "");
        char *name = must_strdup(given);
        for (int number = 2; has_column(&table, name); number++) {
            free(name);
            name = must_format("%s_%d", given, number);
        }
        table.columns[table.column_count++].heading = name;
    }
    return table;
}

static void table_deinit(struct table *table)
{
    table_clear(table);
    for (size_t i = 0; i < table->column_count; i++)
        free((char *)table->columns[i].heading);
    free(table->columns);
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
    return type == SQLITE_FLOAT ? json_of_real(sqlite3_column_double(statement, column)) : json_null();
}

static void write_json_row(FILE *stream, const struct table *table, sqlite3_stmt *statement, bool is_first)
{
    json_t *row = json_object();
    for (size_t i = 0; i < table->column_count; i++)
        json_object_set_new(row, table->columns[i].heading, cell_json(statement, (int)i));
    fputs(is_first ? "[\n  " : ",\n  ", stream);
    json_dumpf(row, stream, JSON_REAL_PRECISION(REAL_DIGITS));
    json_decref(row);
}

/* With a NULL statement, it writes the headings. */
static void write_csv_row(FILE *stream, const struct table *table, sqlite3_stmt *statement)
{
    for (size_t i = 0; i < table->column_count; i++) {
        bool is_name = !statement || is_text(sqlite3_column_type(statement, (int)i));
        AUTO_FREE char *text = statement ? cell_text(statement, (int)i) : must_strdup(table->columns[i].heading);
        /* A spreadsheet runs what starts like this, even in quotes. Some split fields at a semicolon. */
        char first = text[strspn(text, " ")];
        const char *quote = strpbrk(text, ",;\"") ? "\"" : "";
        fprintf(stream, "%s%s", quote, is_name && first && strchr("=+-@", first) ? "'" : "");
        for (const char *next = text; *next; next++) {
            if (*next == '"')
                fputc('"', stream);
            fputc(*next, stream);
        }
        fprintf(stream, "%s%c", quote, i + 1 == table->column_count ? '\n' : ',');
    }
}

static void add_table_row(struct table *table, sqlite3_stmt *statement)
{
    for (size_t i = 0; i < table->column_count; i++) {
        table->columns[i].has_words |= !table->has_begun && is_text(sqlite3_column_type(statement, (int)i));
        ARRAY_PUSH(&table->cells, (struct cell){.text = cell_text(statement, (int)i)});
    }
}

struct error *query_write(const struct profile_database *database, sqlite3_stmt *statement, enum row_style style,
                          FILE *stream)
{
    CLEANUP(table_deinit) struct table table = table_of_statement(statement);
    bool has_row;
    TRY(profile_query_step(database, statement, &has_row));
    if (style == ROWS_CSV)
        write_csv_row(stream, &table, NULL);
    size_t count = 0;
    /* In `perfspy query ... | head`, nobody would be left to read the rest. */
    for (; has_row && !ferror(stream); count++) {
        if (style == ROWS_JSON)
            write_json_row(stream, &table, statement, count == 0);
        else if (style == ROWS_CSV)
            write_csv_row(stream, &table, statement);
        else
            add_table_row(&table, statement);
        if (style == ROWS_TABLE && count >= MEASURED_ROWS)
            document_table(TEXT_DOCUMENT(stream), &table);
        TRY(profile_query_step(database, statement, &has_row));
    }
    if (style == ROWS_JSON)
        fputs(count ? "\n]\n" : "[]\n", stream);
    else if (style == ROWS_TABLE)
        document_table(TEXT_DOCUMENT(stream), &table);
    return NULL;
}
