#include "profile/file/row.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_NAMES = 64
};

void row_deinit(struct row *row)
{
    free(row->members.items);
    free(row->set_sizes.items);
}

void row_require(struct row *row, bool is_valid)
{
    if (!is_valid && row->filled && !row->bad_column)
        row->bad_column = row->column;
}

static sqlite3_value *next_value(struct row *row)
{
    return row->values[row->column++];
}

int row_next_type(const struct row *row)
{
    return sqlite3_value_type(row->values[row->column]);
}

bool row_is_null(struct row *row, bool is_null)
{
    if (row->filled)
        is_null = row_next_type(row) == SQLITE_NULL;
    else if (is_null)
        sqlite3_bind_null(row->statement, row->column + 1);
    row->column += is_null;
    return is_null;
}

static int64_t check_integer(struct row *row, sqlite3_value *value, int64_t least, int64_t most)
{
    bool is_integer = sqlite3_value_type(value) == SQLITE_INTEGER;
    int64_t number = sqlite3_value_int64(value);
    row_require(row, is_integer && number >= least && number <= most);
    return number;
}

int64_t row_integer(struct row *row, int64_t value, int64_t least, int64_t most)
{
    if (row->filled)
        return check_integer(row, next_value(row), least, most);
    sqlite3_bind_int64(row->statement, ++row->column, value);
    return value;
}

/* SQLite's integers are signed. They last for 292 years of nanoseconds, which only a made-up import exceeds. */
uint64_t row_u64(struct row *row, uint64_t value)
{
    return (uint64_t)row_integer(row, value > INT64_MAX ? INT64_MAX : (int64_t)value, 0, INT64_MAX);
}

int64_t row_i64(struct row *row, int64_t value)
{
    return row_integer(row, value, INT64_MIN, INT64_MAX);
}

uint32_t row_u32(struct row *row, uint32_t value)
{
    return (uint32_t)row_integer(row, value, 0, UINT32_MAX);
}

int32_t row_i32(struct row *row, int32_t value)
{
    return (int32_t)row_integer(row, value, INT32_MIN, INT32_MAX);
}

bool row_flag(struct row *row, bool value)
{
    return row_integer(row, value, 0, 1);
}

double row_real(struct row *row, double value)
{
    if (!row->filled) {
        sqlite3_bind_double(row->statement, ++row->column, value);
        return value;
    }
    sqlite3_value *stored = next_value(row);
    int type = sqlite3_value_type(stored);
    double real = sqlite3_value_double(stored);
    row_require(row, (type == SQLITE_INTEGER || type == SQLITE_FLOAT) && isfinite(real));
    return real;
}

double row_number(struct row *row, double value)
{
    bool is_whole = fabs(value) < 0x1p53 && value == trunc(value) && (value != 0 || !signbit(value));
    return !row->filled && is_whole ? (double)row_i64(row, (int64_t)value) : row_real(row, value);
}

double row_amount(struct row *row, double value)
{
    double amount = row_real(row, value);
    row_require(row, amount >= 0);
    return amount;
}

uint32_t row_id(struct row *row, uint32_t id, size_t count)
{
    return (uint32_t)row_integer(row, id, 0, (int64_t)count - 1);
}

/* The file has `value` less `offset`, or NULL for 0. */
static uint32_t nullable_id(struct row *row, uint32_t value, uint32_t offset, size_t count)
{
    if (row->filled) {
        sqlite3_value *stored = next_value(row);
        if (sqlite3_value_type(stored) == SQLITE_NULL)
            return 0;
        return (uint32_t)check_integer(row, stored, 1 - offset, (int64_t)count - 1) + offset;
    }
    if (!row_is_null(row, !value))
        row_u32(row, value - offset);
    return value;
}

uint32_t row_optional_id(struct row *row, uint32_t id, size_t count)
{
    return nullable_id(row, id, 0, count);
}

uint32_t row_id_plus_one(struct row *row, uint32_t value, size_t count)
{
    return nullable_id(row, value, 1, count);
}

static const char *read_text(struct row *row, size_t *size)
{
    sqlite3_value *value = next_value(row);
    const char *text = sqlite3_value_type(value) == SQLITE_TEXT ? (const char *)sqlite3_value_text(value) : NULL;
    *size = text ? (size_t)sqlite3_value_bytes(value) : 0;
    row_require(row, text && *size <= row->text_budget);
    if (!text || *size > row->text_budget) {
        *size = 0;
        return "";
    }
    row->text_budget -= *size;
    return text;
}

uint32_t row_string(struct row *row, uint32_t id)
{
    if (row->filled) {
        size_t size;
        const char *text = read_text(row, &size);
        return interner_add(&row->filled->strings, text, size);
    }
    const struct interned *string = &row->profile->strings.entries.items[id];
    sqlite3_bind_text64(row->statement, ++row->column, string->bytes, string->size, SQLITE_STATIC, SQLITE_UTF8);
    return id;
}

unsigned row_choice(struct row *row, unsigned index, const char *const *names)
{
    if (!row->filled) {
        sqlite3_bind_text(row->statement, ++row->column, names[index], -1, SQLITE_STATIC);
        return index;
    }
    size_t size;
    const char *text = read_text(row, &size);
    for (index = 0; names[index]; index++)
        if (strcmp(text, names[index]) == 0)
            return index;
    row_require(row, false);
    return 0;
}

unsigned row_named(struct row *row, unsigned index, const char *(*name_of)(unsigned))
{
    const char *names[MAX_NAMES + 1] = {0};
    for (unsigned i = 0; i < MAX_NAMES && name_of(i); i++)
        names[i] = name_of(i);
    return row_choice(row, index, names);
}
