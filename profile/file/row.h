/* Writes or reads one row of a table. Each call handles the next column: in writing it binds `value` and returns it,
 * and in reading it checks the column's value and returns that. So one function describes a table for both directions.
 */
#pragma once

#include <sqlite3.h>

#include "profile/profile.h"

/* A row of `args` that is yet to be written. */
struct set_member {
    uint32_t set, argument;
};

struct row {
    sqlite3_stmt *statement; /* In writing. */
    sqlite3_value **values;  /* In reading. */
    const struct profile *profile;
    struct profile *filled; /* The same profile in reading, and NULL in writing. */
    bool is_complete;       /* Whether the recording was saved to its end. A profile has no such field. */
    int column;

    int bad_column; /* The first column that could not be read, from 1; or 0. Later values mean nothing. */
    bool has_profile_row;
    size_t text_budget; /* How many more bytes of text may be read. */

    ARRAY(struct set_member) members; /* In writing: the arguments of the events of this save. */
    size_t first_member_id;
    ARRAY(uint32_t) set_sizes; /* In reading, for each row of `args`: the size of the set that starts there, or 0 if
                                  none does or an event has taken it. */
};

/* The item to transfer: the profile's in writing, and zeros in reading. */
#define ROW_ITEM(row, array, index) \
    ((row)->filled ? (__typeof__(*(row)->profile->array.items)){0} : (row)->profile->array.items[index])

void row_deinit(struct row *row);

static inline bool row_is_to_be_added(const struct row *row)
{
    return row->filled && !row->bad_column;
}

/* In reading: SQLite's type for the next column. */
int row_next_type(const struct row *row);

/* Handles the next column only if it is NULL, and returns whether it is. */
bool row_is_null(struct row *row, bool is_null);

/* In reading: marks the column that was handled last as bad, unless `is_valid`. */
void row_require(struct row *row, bool is_valid);

int64_t row_integer(struct row *row, int64_t value, int64_t least, int64_t most);
uint64_t row_u64(struct row *row, uint64_t value);
int64_t row_i64(struct row *row, int64_t value);
uint32_t row_u32(struct row *row, uint32_t value);
int32_t row_i32(struct row *row, int32_t value);
bool row_flag(struct row *row, bool value);

/* Both require a finite number. row_number() stores a whole one as an integer. */
double row_real(struct row *row, double value);
double row_number(struct row *row, double value);

/* Requires a finite number that is not negative. */
double row_amount(struct row *row, double value);

/* An id below `count`. */
uint32_t row_id(struct row *row, uint32_t id, size_t count);

/* The same where 0 stands for none, which is NULL in the file. */
uint32_t row_optional_id(struct row *row, uint32_t id, size_t count);

/* An id below `count` plus one, or 0 for none. The file has the id itself, or NULL. */
uint32_t row_id_plus_one(struct row *row, uint32_t value, size_t count);

/* A string of the profile. The file has its text. */
uint32_t row_string(struct row *row, uint32_t id);

/* An index into `names`, which ends with NULL. The file has the name. */
unsigned row_choice(struct row *row, unsigned index, const char *const *names);

/* The same for an enum whose names come from a function, which returns NULL after the last. */
unsigned row_named(struct row *row, unsigned index, const char *(*name_of)(unsigned));
