#include "profile/file/writer.h"

#include <fcntl.h>
#include <string.h>

#include "base/memory.h"
#include "profile/file/descriptor_vfs.h"
#include "profile/file/migrations.h"
#include "profile/file/profile_file.h"

enum {
    BATCH_ROWS = 32 /* Most of the cost of a small row is in starting and ending its statement. */
};

struct saved_table {
    sqlite3_stmt *insert_one, *insert_batch;
    size_t end_id;
    ARRAY(char) items; /* A copy of the items at the last save, for a table whose rows can change. */
};

struct profile_writer {
    sqlite3 *db;
    struct descriptor_vfs vfs; /* All zeros for a file in memory. */
    struct saved_table tables[TABLE_COUNT];
    size_t slice_count;
};

static struct error *check(const struct profile_writer *writer, int result)
{
    if (result == SQLITE_OK || result == SQLITE_DONE)
        return NULL;
    return writer->vfs.failure ? error_of_errno(writer->vfs.failure) : error_new("%s", sqlite3_errmsg(writer->db));
}

static struct error *execute(const struct profile_writer *writer, const char *sql)
{
    return check(writer, sqlite3_exec(writer->db, sql, NULL, NULL, NULL));
}

static struct error *prepare_insert(struct profile_writer *writer, enum table_index table, int row_count,
                                    sqlite3_stmt **insert)
{
    AUTO_FREE char *columns = migrations_columns(table);
    sqlite3_str *text = sqlite3_str_new(writer->db);
    /* With OR FAIL, SQLite keeps no statement journal for a batch. The transaction undoes a failure anyway. */
    sqlite3_str_appendf(text, "INSERT OR %s INTO %s (%s) VALUES ", row_count == 1 ? "REPLACE" : "FAIL",
                        profile_tables[table].name, columns);
    for (int row = 0; row < row_count; row++) {
        sqlite3_str_appendall(text, row ? ", (?" : "(?");
        for (const char *comma = columns; (comma = strchr(comma + 1, ','));)
            sqlite3_str_appendall(text, ", ?");
        sqlite3_str_appendall(text, ")");
    }
    char *sql = sqlite3_str_finish(text);
    int result = sqlite3_prepare_v2(writer->db, sql, -1, insert, NULL);
    sqlite3_free(sql);
    return check(writer, result);
}

static bool is_on_disk(const struct profile_writer *writer)
{
    return writer->vfs.base.zName;
}

/* The lock tells readers, sqlite3 among them, that the recording is running. A filesystem without locks is fine. */
static void set_lock(const struct profile_writer *writer, short type)
{
    fcntl(writer->vfs.database_fd, F_OFD_SETLK, &(struct flock){.l_type = type, .l_whence = SEEK_SET});
}

/* A random cookie lets a reader tell this file's journal from a stale one. See image.c. */
static struct error *draw_schema_cookie(const struct profile_writer *writer)
{
    uint32_t random;
    sqlite3_randomness(sizeof random, &random);
    AUTO_FREE char *sql = must_format("PRAGMA schema_version = %u", 1U << 30 | random >> 3);
    return execute(writer, sql);
}

static struct error *create(struct profile_writer *writer)
{
    TRY(check(writer, sqlite3_open_v2(is_on_disk(writer) ? "profile" : ":memory:", &writer->db,
                                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, writer->vfs.base.zName)));
    /* Waiting for the disk would hold up sampling, and the kernel keeps what we wrote even if we are killed. */
    AUTO_FREE char *header = must_format("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF;"
                                         "PRAGMA temp_store = MEMORY; PRAGMA journal_mode = TRUNCATE; BEGIN EXCLUSIVE;"
                                         "PRAGMA application_id = %d; PRAGMA user_version = %u",
                                         FILE_APPLICATION_ID, migrations_latest_version());
    TRY(execute(writer, header));
    TRY(execute(writer, profile_tables_sql));
    TRY(check(writer, migrations_apply(writer->db, OLDEST_FILE_VERSION)));
    TRY(execute(writer, profile_views_sql));
    if (is_on_disk(writer))
        TRY(draw_schema_cookie(writer));
    for (enum table_index table = 0; table < TABLE_COUNT; table++) {
        writer->tables[table].end_id = profile_tables[table].first_id;
        TRY(prepare_insert(writer, table, 1, &writer->tables[table].insert_one));
    }
    return NULL;
}

struct error *profile_writer_open(int fd, int journal_fd, struct profile_writer **writer)
{
    *writer = must_zalloc(sizeof **writer);
    if (fd >= 0) {
        descriptor_vfs_init(&(*writer)->vfs, fd, journal_fd);
        set_lock(*writer, F_WRLCK);
    }
    struct error *error = create(*writer);
    if (error)
        profile_writer_close(TAKE_POINTER(*writer));
    return error;
}

/* `count` is 1 or BATCH_ROWS. */
static struct error *write_rows(struct profile_writer *writer, enum table_index table, struct row *row, size_t first_id,
                                size_t count)
{
    struct saved_table *saved = &writer->tables[table];
    if (count == BATCH_ROWS && !saved->insert_batch)
        TRY(prepare_insert(writer, table, BATCH_ROWS, &saved->insert_batch));
    row->statement = count == BATCH_ROWS ? saved->insert_batch : saved->insert_one;
    row->column = 0;
    for (size_t id = first_id; id < first_id + count; id++) {
        size_t file_id = profile_tables[table].condition ? writer->slice_count++ : id;
        /* A batch is always appended. For NULL, SQLite takes the next id and is spared a search for the row. */
        if (!row_is_null(row, count == BATCH_ROWS && file_id > profile_tables[table].first_id))
            row_u64(row, file_id);
        profile_tables[table].transfer(row, (uint32_t)id);
    }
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
            TRY(write_rows(writer, table, row, offset / item_size, 1));
    saved->items.count = 0;
    ARRAY_EXTEND(&saved->items, items, table_end_id(table, row) * item_size);
    return NULL;
}

static struct error *rewrite_late_names(struct profile_writer *writer, struct row *row)
{
    for (uint32_t id = 0; id < writer->tables[TABLE_FRAME].end_id; id++) {
        const struct frame *frame = profile_frame(row->profile, id);
        if (frame->kind == FRAME_JIT && frame->address)
            TRY(write_rows(writer, TABLE_FRAME, row, id, 1));
    }
    return NULL;
}

static struct error *append_new(struct profile_writer *writer, enum table_index table, struct row *row)
{
    struct saved_table *saved = &writer->tables[table];
    for (size_t end_id = table_end_id(table, row); saved->end_id < end_id;) {
        size_t count = end_id - saved->end_id >= BATCH_ROWS ? BATCH_ROWS : 1;
        TRY(write_rows(writer, table, row, saved->end_id, count));
        saved->end_id += count;
    }
    return NULL;
}

struct error *profile_writer_save(struct profile_writer *writer, const struct profile *profile, bool is_complete)
{
    /* The first save is in the transaction that made the tables. Each later one starts by putting page 1, with its
     * cookie, in the journal. */
    AUTO_FREE char *begin = must_format("BEGIN; PRAGMA user_version = %u", migrations_latest_version());
    if (sqlite3_get_autocommit(writer->db))
        TRY(execute(writer, begin));
    CLEANUP(row_deinit)
    struct row row = {
        .profile = profile, .is_complete = is_complete, .first_member_id = writer->tables[TABLE_ARGUMENT].end_id};
    TRY(rewrite_changed(writer, TABLE_THREAD, &row, profile->threads.items, sizeof *profile->threads.items));
    TRY(rewrite_changed(writer, TABLE_LOCK, &row, profile->locks.items, sizeof *profile->locks.items));
    if (is_complete)
        TRY(rewrite_late_names(writer, &row));
    writer->tables[TABLE_PROFILE].end_id = 0;
    for (enum table_index table = 0; table < TABLE_COUNT; table++)
        TRY(append_new(writer, table, &row));
    /* Only now is it known which arguments the events have. */
    TRY(append_new(writer, TABLE_ARGUMENT, &row));
    return execute(writer, "COMMIT");
}

void profile_writer_close(struct profile_writer *writer)
{
    if (!writer)
        return;
    for (enum table_index table = 0; table < TABLE_COUNT; table++) {
        sqlite3_finalize(writer->tables[table].insert_one);
        sqlite3_finalize(writer->tables[table].insert_batch);
        free(writer->tables[table].items.items);
    }
    /* This undoes a save that failed. */
    sqlite3_close(writer->db);
    if (is_on_disk(writer))
        set_lock(writer, F_UNLCK);
    descriptor_vfs_deinit(&writer->vfs);
    free(writer);
}

struct error *profile_writer_serialize(const struct profile *profile, void **bytes, size_t *size)
{
    struct profile_writer *writer;
    TRY(profile_writer_open(-1, -1, &writer));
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
