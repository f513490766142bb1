/* Maps each table of a .perfspy file to the part of a profile that it holds. */
#pragma once

#include "profile/file/row.h"

#define FILE_APPLICATION_ID 0x50535059 /* "PSPY" */

extern const char profile_tables_sql[], profile_views_sql[], profile_nested_views_sql[];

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
    TABLE_WAKE,
    TABLE_WAITER,
    TABLE_HOLD,
    TABLE_ARGUMENT,
    TABLE_SPAN,
    TABLE_FLOW,
    TABLE_COUNTER,
    TABLE_HEAP_CHANGE,
    TABLE_COUNT
};

struct table {
    const char *name;
    const char *columns;    /* Those that it began with. The first is the id, which is the index in the profile. */
    uint32_t first_id;      /* 1 where entry 0 stands for none, and has no row. */
    uint32_t first_version; /* 0 if the oldest version has the table. */

    /* Handles the columns after the id. In reading, it adds the row to the profile if the row is valid. */
    void (*transfer)(struct row *row, uint32_t id);

    /* Holds and spans share the table `slice` and its ids, in the order of saving. This SQL selects one kind. */
    const char *condition;
};

extern const struct table profile_tables[TABLE_COUNT];

/* One more than the last id that there is to write. */
size_t table_end_id(enum table_index table, const struct row *row);

/* In event_rows.c. */
void transfer_argument(struct row *row, uint32_t index);
void transfer_span(struct row *row, uint32_t index);
void transfer_flow(struct row *row, uint32_t index);
void transfer_counter(struct row *row, uint32_t index);
