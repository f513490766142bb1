#include "profile/file/database.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"
#include "profile/file/migrations.h"
#include "profile/file/profile_file.h"
#include "profile/file/writer.h"

#define SQLITE_MARK "SQLite format 3"

/* Columns in the results of PRAGMA table_list and table_xinfo. */
enum {
    TYPE_COLUMN = 2,
    HIDDEN_COLUMN = 6
};

void finalize_pointee(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
}

bool profile_file_is_database(const void *bytes, size_t size)
{
    return size >= sizeof SQLITE_MARK && memcmp(bytes, SQLITE_MARK, sizeof SQLITE_MARK) == 0;
}

struct error *profile_database_damaged(const struct profile_database *database, const char *format, ...)
{
    if (database->db && sqlite3_errcode(database->db) == SQLITE_NOMEM)
        return error_from_errno(ENOMEM, "cannot read %s", database->name);
    AUTO_FREE char *cause = FORMAT_ARGUMENTS(format);
    return error_hint(error_new("%s is corrupt: %s", database->name, cause), "Use another copy, or record again.");
}

static struct error *truncated(const char *name, size_t size, size_t whole_size)
{
    return error_hint(error_new("%s is truncated: it has %zu of %s%zu bytes", name, size,
                                size < HEADER_SIZE ? "at least " : "", whole_size),
                      "Copy it again, whole, from where it was recorded.");
}

static struct error *check_header(const unsigned char *bytes, size_t size, const char *name)
{
    if (!size)
        return error_hint(error_new("%s is empty", name), "Record one with `perfspy record -o FILE.perfspy`.");
    if (memcmp(bytes, SQLITE_MARK, MIN(size, sizeof SQLITE_MARK)) != 0)
        return error_new("%s is not a perfspy profile", name);
    if (size < HEADER_SIZE)
        return truncated(name, size, HEADER_SIZE);
    if (header_number(bytes, APPLICATION_ID_OFFSET) != FILE_APPLICATION_ID)
        return error_hint(error_new("%s is not a perfspy profile: it is another program's SQLite database", name),
                          "Record one with `perfspy record -o FILE.perfspy`.");
    uint32_t version = header_number(bytes, VERSION_OFFSET);
    if (version > migrations_latest_version())
        return error_hint(error_new("%s is from a newer perfspy: its format is version %u, and this one reads up to %u",
                                    name, version, migrations_latest_version()),
                          "Upgrade perfspy, or have the newer one render it to another format.");
    if (version && version < OLDEST_FILE_VERSION)
        return error_hint(error_new("%s is too old: its format is version %u, which no release wrote", name, version),
                          "Record it again, or have perfspy 0.1.0 convert it: perfspy render OLD -o NEW.perfspy");
    size_t whole_size = header_file_size(bytes);
    return size < whole_size ? truncated(name, size, whole_size) : NULL;
}

static struct error *failure(const struct profile_database *database)
{
    return profile_database_damaged(database, "%s", sqlite3_errmsg(database->db));
}

/* A view or a computed column in place of what we expect could take any time and memory to read. */
static struct error *check_table(const struct profile_database *database, const char *name)
{
    AUTO_FREE char *list_sql = must_format("PRAGMA main.table_list(%s)", name);
    AUTO_FINALIZE sqlite3_stmt *list = NULL;
    if (sqlite3_prepare_v2(database->db, list_sql, -1, &list, NULL) != SQLITE_OK)
        return failure(database);
    const char *type = sqlite3_step(list) == SQLITE_ROW ? (const char *)sqlite3_column_text(list, TYPE_COLUMN) : NULL;
    if (!type || strcmp(type, "table") != 0)
        return profile_database_damaged(database, "it has no table '%s'", name);

    AUTO_FREE char *columns_sql = must_format("PRAGMA main.table_xinfo(%s)", name);
    AUTO_FINALIZE sqlite3_stmt *columns = NULL;
    if (sqlite3_prepare_v2(database->db, columns_sql, -1, &columns, NULL) != SQLITE_OK)
        return failure(database);
    while (sqlite3_step(columns) == SQLITE_ROW)
        if (sqlite3_column_int(columns, HIDDEN_COLUMN))
            return profile_database_damaged(database, "table '%s' has a computed column", name);
    return NULL;
}

static void distrust(sqlite3 *db)
{
    sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL); /* Temporary ones still work. */
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
    /* Otherwise a mistyped "column" is taken for a string. */
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_drop_modules(db, (const char *[]){"json_each", "json_tree", NULL});
}

/* A step that changes rows would evaluate the expressions in the file's constraints and indexes, which could take any
 * time and memory. perfspy writes neither. */
static struct error *migrate(const struct profile_database *database, uint32_t version)
{
    const char *sql = "SELECT group_concat(printf('DROP INDEX \"%w\";', name), '') FROM sqlite_master "
                      "WHERE type = 'index' COLLATE NOCASE AND sql <> ''";
    AUTO_FINALIZE sqlite3_stmt *select = NULL;
    if (sqlite3_prepare_v2(database->db, sql, -1, &select, NULL) != SQLITE_OK || sqlite3_step(select) != SQLITE_ROW)
        return failure(database);
    AUTO_FREE char *disarm =
        must_format("PRAGMA ignore_check_constraints = ON; %s", (const char *)sqlite3_column_text(select, 0) ?: "");
    sqlite3_reset(select);
    int result = sqlite3_exec(database->db, disarm, NULL, NULL, NULL) ?: migrations_apply(database->db, version);
    return result == SQLITE_OK ? NULL : failure(database);
}

/* The header has been checked. The bytes are written to only if their version is old. */
static struct error *open_checked(struct profile_database *database, struct image image, const char *name)
{
    database->name = name;
    database->max_size = image.capacity;
    uint32_t version = header_number(image.bytes, VERSION_OFFSET);
    if (version == 0)
        return profile_database_damaged(database, "it has no format version");
    if (sqlite3_open_v2(":memory:", &database->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return error_new("cannot read %s: %s", name, sqlite3_errmsg(database->db));
    distrust(database->db);
    bool is_old = version < migrations_latest_version();
    if (sqlite3_deserialize(database->db, "main", image.bytes, (sqlite3_int64)image.size, (sqlite3_int64)image.capacity,
                            is_old ? 0 : SQLITE_DESERIALIZE_READONLY) != SQLITE_OK ||
        sqlite3_exec(database->db, "PRAGMA cell_size_check = ON; PRAGMA mmap_size = 0", NULL, NULL, NULL) != SQLITE_OK)
        return failure(database);
    for (enum table_index table = 0; table < TABLE_COUNT; table++)
        if (profile_tables[table].first_version <= version)
            TRY(check_table(database, profile_tables[table].name));
    return is_old ? migrate(database, version) : NULL;
}

struct error *profile_database_open_bytes(struct profile_database *database, const void *bytes, size_t size,
                                          const char *name)
{
    TRY(check_header(bytes, size, name));
    if (!header_is_in_wal_mode(bytes) && header_number(bytes, VERSION_OFFSET) == migrations_latest_version())
        return open_checked(database, (struct image){(unsigned char *)bytes, size, size}, name);
    if (!image_copy(&database->image, bytes, size))
        return error_from_errno(errno, "cannot read %s", name);
    return open_checked(database, database->image, name);
}

static bool is_locked(int fd)
{
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool profile_database_is_being_written(const char *path)
{
    AUTO_CLOSE int fd = file_reopen_regular(file_open(O_PATH, "%s", path));
    return fd >= 0 && is_locked(fd);
}

struct error *profile_database_open(struct profile_database *database, const char *path)
{
    AUTO_CLOSE int fd = file_open(O_RDONLY | O_NONBLOCK | O_NOCTTY, "%s", path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_from_errno(errno, "cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return error_new("cannot read %s: it is not a regular file", path);
    if (is_locked(fd))
        return error_hint(error_new("%s is still being recorded", path),
                          "Wait for the perfspy that writes it to end, or stop that with Ctrl-C.");
    if (status.st_size && !image_load(&database->image, fd, (size_t)status.st_size, path))
        return error_from_errno(errno, "cannot read %s", path);
    TRY(check_header(database->image.bytes, database->image.size, path));
    return open_checked(database, database->image, path);
}

struct error *profile_database_open_profile(struct profile_database *database, const struct profile *profile,
                                            const char *name)
{
    size_t size;
    TRY(profile_writer_serialize(profile, &database->serialized, &size));
    return profile_database_open_bytes(database, database->serialized, size, name);
}

void profile_database_close(struct profile_database *database)
{
    sqlite3_close(database->db);
    sqlite3_free(database->serialized);
    image_deinit(&database->image);
}
