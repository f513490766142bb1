#include "profile/file/migrations.h"

#include "base/memory.h"

struct step {
    const char *sql;
    const char *added_columns[TABLE_COUNT]; /* In the order in which the table's `transfer` function handles them. */
};

/* To add a column, append a step here, and a line to the end of the table's `transfer` function in tables.c. A new word
 * in a column, such as another kind of lock, also needs a step, with empty SQL: an older perfspy then asks for an
 * upgrade, and does not call the file corrupt. Never change a step that has been released. */
static const struct step steps[] = {
    /* Version 3 stores a frame's language, a lock's kind, the causes of waits, the heap, cgroups and what names
     * a frame later. In version 2, only a name tells a GIL or a file lock. */
    {"ALTER TABLE frame ADD COLUMN language TEXT DEFAULT 'native';"
     "UPDATE frame SET language = 'python' WHERE kind = 'python';"
     "ALTER TABLE frame ADD COLUMN address INTEGER;"
     "ALTER TABLE frame ADD COLUMN build_id_id INTEGER REFERENCES string;"
     "ALTER TABLE thread ADD COLUMN cgroup TEXT DEFAULT '';"
     "ALTER TABLE lock ADD COLUMN kind TEXT;"
     "UPDATE lock SET kind = CASE WHEN name = 'gil' OR name GLOB 'gil of interpreter *' THEN 'gil'"
     "                            WHEN name GLOB 'flock *' OR name GLOB 'fcntl *' THEN 'file' ELSE 'other' END;"
     "ALTER TABLE lock ADD COLUMN has_releasers INTEGER DEFAULT 0;"
     "ALTER TABLE slice ADD COLUMN is_by_releaser INTEGER DEFAULT 0;"
     "ALTER TABLE slice ADD COLUMN holder_task_id INTEGER REFERENCES string;"
     "ALTER TABLE slice ADD COLUMN holder_state INTEGER;"
     "ALTER TABLE profile ADD COLUMN has_wakes INTEGER DEFAULT 0;"
     "ALTER TABLE profile ADD COLUMN merges_programs INTEGER DEFAULT 0;"
     "ALTER TABLE sample ADD COLUMN tick INTEGER DEFAULT 0;"
     "ALTER TABLE sample ADD COLUMN wait_kind_id INTEGER;"
     "ALTER TABLE sample ADD COLUMN task_id INTEGER REFERENCES string;"
     "ALTER TABLE sample ADD COLUMN is_suspended INTEGER DEFAULT 0;"
     "DROP TABLE IF EXISTS wake;"
     "CREATE TABLE wake (id INTEGER PRIMARY KEY, ts INTEGER, utid INTEGER REFERENCES thread, source TEXT,"
     " via_id INTEGER, waker_pid INTEGER, waker_tid INTEGER, waker_name TEXT);"
     "DROP TABLE IF EXISTS heap_change;"
     "CREATE TABLE heap_change (id INTEGER PRIMARY KEY, ts INTEGER, born_ts INTEGER, kind TEXT, bytes NUMERIC,"
     " objects NUMERIC, utid INTEGER REFERENCES thread, stack_id INTEGER REFERENCES stack)",
     {[TABLE_PROFILE] = "has_wakes, merges_programs",
      [TABLE_FRAME] = "language, address, build_id_id",
      [TABLE_THREAD] = "cgroup",
      [TABLE_LOCK] = "kind, has_releasers",
      [TABLE_SAMPLE] = "tick, wait_kind_id, task_id, is_suspended",
      [TABLE_HOLD] = "is_by_releaser, holder_task_id, holder_state"}},
};

uint32_t migrations_latest_version(void)
{
    return OLDEST_FILE_VERSION + COUNT_OF(steps);
}

int migrations_apply(sqlite3 *db, uint32_t version)
{
    int result = SQLITE_OK;
    for (size_t i = version - OLDEST_FILE_VERSION; i < COUNT_OF(steps) && result == SQLITE_OK; i++)
        result = sqlite3_exec(db, steps[i].sql, NULL, NULL, NULL);
    return result;
}

char *migrations_columns(enum table_index table)
{
    char *columns = must_strdup(profile_tables[table].columns);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (steps[i].added_columns[table])
            must_append(&columns, ", %s", steps[i].added_columns[table]);
    return columns;
}
