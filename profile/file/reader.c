/* Reads the rows of a .perfspy file into a profile. What it accepts keeps the promises of profile.h about ids. */
#include <math.h>

#include "base/memory.h"
#include "profile/file/database.h"
#include "profile/file/profile_file.h"
#include "profile/file/tables.h"

enum {
    MAX_DEPTH = 200000 /* More than any recording or import has. */
};

static struct error *read_table(const struct profile_database *database, const struct table *table, struct row *row)
{
    /* With no ORDER BY nothing is sorted: the rows come as they are stored, and must be numbered in that order. */
    AUTO_FREE char *sql = must_format("SELECT %s FROM main.%s NOT INDEXED", table->columns, table->name);
    AUTO_FINALIZE sqlite3_stmt *select = NULL;
    int result = sqlite3_prepare_v2(database->db, sql, -1, &select, NULL);
    row->statement = select;
    for (uint32_t id = table->first_id; select && (result = sqlite3_step(select)) == SQLITE_ROW; id++) {
        row->column = 0;
        row_integer(row, 0, id, id);
        row_require(row, id < UINT32_MAX);
        table->transfer(row, id);
        if (row->bad_column)
            return profile_database_damaged(database, "row %u of table '%s' has a bad or repeated value (at '%s')", id,
                                            table->name, row->bad_column);
    }
    if (result != SQLITE_DONE)
        return profile_database_damaged(database, "table '%s': %s", table->name, sqlite3_errmsg(database->db));
    return NULL;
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
    size_t waits = 0;
    ARRAY_EACH(hold, &profile->holds) {
        waits += hold->waiter_count;
    }
    return waits > profile->waiters.count ? profile_database_damaged(database, "its holds share their waiters") : NULL;
}

static void mark_cut_short(struct profile *profile)
{
    profile_add_note(profile, NOTE_CUT_SHORT);
    /* How long a lock was watched is added up only when the watching ends. */
    ARRAY_EACH(lock, &profile->locks) {
        if (lock->is_watched && !lock->watched_ns)
            lock->watched_ns = profile->duration_ns;
    }
}

static struct error *read_profile(const struct profile_database *database, struct profile *profile)
{
    /* Rows that share their pages could make a small file stand for any amount of text. */
    struct row row = {.profile = profile, .filled = profile, .text_budget = database->size};
    for (enum table_index table = 0; table < TABLE_COUNT; table++)
        TRY(read_table(database, &profile_tables[table], &row));
    if (!row.has_profile_row)
        return profile_database_damaged(database, "table 'profile' is empty");
    TRY(check_whole(database, profile));
    if (!row.is_complete)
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
