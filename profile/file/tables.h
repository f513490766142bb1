/* Which part of a profile each table of tables.sql holds. */
#pragma once

#include "profile/file/row.h"

#define FILE_APPLICATION_ID 0x50535059 /* "PSPY" */
#define FILE_VERSION 2

extern const char profile_tables_sql[], profile_views_sql[], profile_nested_views_sql[], profile_version_1_sql[];

/* A table refers only to those before it. */
enum table_index {
    TABLE_STRING,
    TABLE_PROFILE,
    TABLE_NOTE,
    TABLE_FRAME,
    TABLE_STACK,
    TABLE_THREAD,
    TABLE_LOCK,
    TABLE_LOCK_SET,
    TABLE_SAMPLE,
    TABLE_WAITER,
    TABLE_HOLD,
    TABLE_ARGUMENT,
    TABLE_SPAN,
    TABLE_FLOW,
    TABLE_COUNTER,
    TABLE_COUNT
};

struct table {
    const char *name;
    const char *columns; /* The first is the id, which is the index in the profile. */
    uint32_t first_id;   /* 1 where entry 0 stands for none, and has no row. */
    bool is_new;         /* Version 1 lacks it. */

    /* Handles the columns after the id. In reading, it adds a good row to the profile. */
    void (*transfer)(struct row *row, uint32_t id);

    const char *later_columns; /* Those that version 1 lacks, which follow the others. */

    /* Which rows of `slice` it is. Holds and spans share that table's ids, in the order in which they were saved. */
    const char *condition;
};

extern const struct table profile_tables[TABLE_COUNT];

char *table_columns(const struct table *table, uint32_t version);

/* One more than the last id that there is to write. */
size_t table_end_id(enum table_index table, const struct row *row);
