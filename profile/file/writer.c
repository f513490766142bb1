#include "profile/file/writer.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "profile/file/profile_file.h"
#include "profile/file/tables.h"

struct saved_table {
    sqlite3_stmt *insert;
    size_t end_id;
    ARRAY(char) items; /* As they were saved, for a table whose rows can change. */
};

struct profile_writer {
    sqlite3 *db;
    struct saved_table tables[TABLE_COUNT];
};

/* errno is the better witness: SQLite does not keep it for every failed write. */
static struct error *check(const struct profile_writer *writer, int result)
{
    if (result == SQLITE_OK || result == SQLITE_DONE)
        return NULL;
    int code = result == SQLITE_FULL ? ENOSPC : 0;
    if (result == SQLITE_IOERR || result == SQLITE_CANTOPEN)
        code = errno == EFBIG || errno == EDQUOT ? errno : sqlite3_system_errno(writer->db);
    struct error *error = error_new("%s", code ? strerror(code) : sqlite3_errmsg(writer->db));
    error->code = code;
    return error;
}

static struct error *execute(const struct profile_writer *writer, const char *sql)
{
    errno = 0;
    return check(writer, sqlite3_exec(writer->db, sql, NULL, NULL, NULL));
}

static struct error *prepare_insert(struct profile_writer *writer, enum table_index index)
{
    const struct table *table = &profile_tables[index];
    AUTO_FREE char *marks = must_strdup("?");
    for (const char *comma = table->columns; (comma = strchr(comma + 1, ','));) {
        AUTO_FREE char *fewer = marks;
        marks = must_format("%s, ?", fewer);
    }
    AUTO_FREE char *sql = must_format("REPLACE INTO %s (%s) VALUES (%s)", table->name, table->columns, marks);
    return check(writer, sqlite3_prepare_v2(writer->db, sql, -1, &writer->tables[index].insert, NULL));
}

static struct error *create(struct profile_writer *writer, const char *path)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_NOFOLLOW;
    TRY(check(writer, sqlite3_open_v2(path ? path : ":memory:", &writer->db, flags, NULL)));
    /* The lock tells readers that we live. Waiting for the disk would hold up sampling, and the kernel keeps what we
     * wrote even if we are killed. journal.c relies on these settings. */
    AUTO_FREE char *header = must_format("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF;"
                                         "PRAGMA journal_mode = TRUNCATE; BEGIN EXCLUSIVE;"
                                         "PRAGMA application_id = %d; PRAGMA user_version = %d",
                                         FILE_APPLICATION_ID, FILE_VERSION);
    TRY(execute(writer, header));
    TRY(execute(writer, profile_tables_sql));
    TRY(execute(writer, profile_views_sql));
    for (enum table_index table = 0; table < TABLE_COUNT; table++) {
        writer->tables[table].end_id = profile_tables[table].first_id;
        TRY(prepare_insert(writer, table));
    }
    return NULL;
}

struct error *profile_writer_open(const char *path, struct profile_writer **writer)
{
    *writer = must_zalloc(sizeof **writer);
    struct error *error = create(*writer, path);
    if (error)
        profile_writer_close(TAKE_POINTER(*writer));
    return error;
}

static struct error *write_row(struct profile_writer *writer, enum table_index table, struct row *row, size_t id)
{
    row->statement = writer->tables[table].insert;
    row->column = 0;
    row_u32(row, (uint32_t)id);
    profile_tables[table].transfer(row, (uint32_t)id);
    struct error *error = check(writer, sqlite3_step(row->statement));
    sqlite3_reset(row->statement);
    return error;
}

static struct error *rewrite_changed(struct profile_writer *writer, enum table_index table, struct row *row,
                                     const void *items, size_t item_size)
{
    struct saved_table *saved = &writer->tables[table];
    for (size_t offset = 0; offset < saved->items.count; offset += item_size)
        if (memcmp(saved->items.items + offset, (const char *)items + offset, item_size) != 0)
            TRY(write_row(writer, table, row, offset / item_size));
    saved->items.count = table_end_id(table, row->profile) * item_size;
    ARRAY_RESERVE(&saved->items, saved->items.count);
    if (saved->items.count)
        memcpy(saved->items.items, items, saved->items.count);
    return NULL;
}

struct error *profile_writer_save(struct profile_writer *writer, const struct profile *profile, bool is_complete)
{
    /* The first save is in the transaction that made the tables. */
    if (sqlite3_get_autocommit(writer->db))
        TRY(execute(writer, "BEGIN"));
    struct row row = {.profile = profile, .is_complete = is_complete};
    TRY(rewrite_changed(writer, TABLE_THREAD, &row, profile->threads.items, sizeof *profile->threads.items));
    TRY(rewrite_changed(writer, TABLE_LOCK, &row, profile->locks.items, sizeof *profile->locks.items));
    writer->tables[TABLE_PROFILE].end_id = 0;
    for (enum table_index table = 0; table < TABLE_COUNT; table++) {
        struct saved_table *saved = &writer->tables[table];
        for (size_t end_id = table_end_id(table, profile); saved->end_id < end_id; saved->end_id++)
            TRY(write_row(writer, table, &row, saved->end_id));
    }
    return execute(writer, "COMMIT");
}

void profile_writer_close(struct profile_writer *writer)
{
    if (!writer)
        return;
    for (enum table_index table = 0; table < TABLE_COUNT; table++) {
        sqlite3_finalize(writer->tables[table].insert);
        free(writer->tables[table].items.items);
    }
    /* This removes the journal. */
    if (writer->db && sqlite3_get_autocommit(writer->db))
        sqlite3_exec(writer->db, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
    else if (writer->db)
        sqlite3_exec(writer->db, "ROLLBACK; PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
    sqlite3_close(writer->db);
    free(writer);
}

struct error *profile_writer_serialize(const struct profile *profile, void **bytes, size_t *size)
{
    struct profile_writer *writer;
    TRY(profile_writer_open(NULL, &writer));
    struct error *error = profile_writer_save(writer, profile, true);
    sqlite3_int64 length = 0;
    *bytes = error ? NULL : sqlite3_serialize(writer->db, "main", &length, 0);
    *size = (size_t)length;
    profile_writer_close(writer);
    return error || *bytes ? error : error_new("the profile is too large to be put together in memory");
}

struct error *profile_file_write(const struct profile *profile, FILE *stream)
{
    void *bytes;
    size_t size;
    TRY(profile_writer_serialize(profile, &bytes, &size));
    fwrite(bytes, 1, size, stream);
    sqlite3_free(bytes);
    return NULL;
}
