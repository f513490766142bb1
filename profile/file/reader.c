/* Reads the rows of a .perfspy file into a profile, and checks that every id refers to something, as profile.h
 * promises. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "profile/edit/heap.h"
#include "profile/file/database.h"
#include "profile/file/migrations.h"
#include "profile/file/profile_file.h"

enum {
    MAX_DEPTH = 200000 /* More than any recording or import has. */
};

struct scan {
    const struct table *table;
    uint32_t id;     /* The id that the next item gets in the profile. */
    int64_t file_id; /* The lowest id that the next row may have in the file. */
    struct row row;
};

/* An SQL function whose arguments are a row. It adds the row to the profile, and returns true if the row is bad. This
 * takes half the time of sqlite3_step() and sqlite3_column_*(). */
static void take_row(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    struct scan *scan = sqlite3_user_data(context);
    struct row *row = &scan->row;
    row->values = values;
    row->column = 0;
    int64_t file_id = row_integer(row, 0, scan->file_id, scan->table->condition ? UINT32_MAX : scan->id);
    if (!row->bad_column)
        scan->file_id = file_id;
    row_require(row, scan->id < UINT32_MAX);
    scan->table->transfer(row, scan->id);
    scan->id += !row->bad_column;
    scan->file_id += !row->bad_column;
    sqlite3_result_int(context, row->bad_column);
}

static struct error *refuse_row(const struct profile_database *database, const struct scan *scan, const char *columns)
{
    const char *column = columns;
    for (int i = 1; i < scan->row.bad_column; i++)
        column = strchr(column, ' ') + 1;
    return profile_database_damaged(database, "row %" PRId64 " of table '%s' has a bad or repeated value (at '%.*s')",
                                    scan->file_id, scan->table->name, (int)strcspn(column, ","), column);
}

static struct error *read_table(const struct profile_database *database, enum table_index index, struct scan *scan)
{
    const struct table *table = scan->table = &profile_tables[index];
    scan->file_id = scan->id = table->first_id;
    AUTO_FREE char *columns = migrations_columns(index);
    /* Nothing is sorted: the rows come as they are stored, and must be numbered in that order. */
    AUTO_FREE char *sql = must_format("SELECT 1 FROM main.%s NOT INDEXED WHERE CASE WHEN %s THEN take_row(%s) END",
                                      table->name, table->condition ?: "1", columns);
    AUTO_FINALIZE sqlite3_stmt *select = NULL;
    if (sqlite3_prepare_v2(database->db, sql, -1, &select, NULL) == SQLITE_OK && sqlite3_step(select) == SQLITE_DONE)
        return NULL;
    if (scan->row.bad_column)
        return refuse_row(database, scan, columns);
    return profile_database_damaged(database, "table '%s': %s", table->name, sqlite3_errmsg(database->db));
}

static struct error *check_whole(const struct profile_database *database, const struct profile *profile)
{
    if (!isfinite(profile_total_weight(profile) * fmax(profile->ns_per_weight, 1)))
        return profile_database_damaged(database, "its weights are too large to add up");
    AUTO_FREE uint32_t *depths = must_zalloc(profile->stacks.count * sizeof *depths);
    for (size_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++) {
        depths[stack] = depths[profile->stacks.items[stack].caller] + 1;
        if (depths[stack] > MAX_DEPTH)
            return profile_database_damaged(database, "a stack is more than %d frames deep", MAX_DEPTH);
    }
    size_t waits = ARRAY_SUM(size_t, hold, &profile->holds, hold->waiter_count);
    return waits > profile->waiters.count ? profile_database_damaged(database, "its holds share their waiters") : NULL;
}

static void mark_cut_short(struct profile *profile)
{
    profile_add_note(profile, NOTE_CUT_SHORT);
    heap_make_samples(profile);
    /* How long a lock was watched is added up only when the watching ends. */
    ARRAY_EACH(lock, &profile->locks) {
        if (lock->is_watched && !lock->watched_ns)
            lock->watched_ns = profile->duration_ns;
    }
}

static void scan_deinit(struct scan *scan)
{
    row_deinit(&scan->row);
}

static struct error *read_profile(const struct profile_database *database, struct profile *profile)
{
    /* Rows that share their pages could make a small file stand for any amount of text. */
    CLEANUP(scan_deinit)
    struct scan scan = {.row = {.profile = profile, .filled = profile, .text_budget = database->max_size}};
    sqlite3_create_function(database->db, "take_row", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, &scan, take_row, NULL, NULL);
    for (enum table_index table = 0; table < TABLE_COUNT; table++)
        TRY(read_table(database, table, &scan));
    if (!scan.row.has_profile_row)
        return profile_database_damaged(database, "table 'profile' is empty");
    TRY(check_whole(database, profile));
    if (!scan.row.is_complete)
        mark_cut_short(profile);
    return NULL;
}

struct error *profile_file_read(const char *path, struct profile *profile)
{
    CLEANUP(profile_database_close) struct profile_database database = {0};
    TRY(profile_database_open(&database, path));
    return read_profile(&database, profile);
}

struct error *profile_file_read_bytes(const void *bytes, size_t size, const char *name, struct profile *profile)
{
    CLEANUP(profile_database_close) struct profile_database database = {0};
    TRY(profile_database_open_bytes(&database, bytes, size, name));
    return read_profile(&database, profile);
}
