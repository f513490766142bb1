#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/hash.h"
#include "profile/file/writer.h"
#include "saved.h"

TestSuite(file, .init = enter_scratch);

static void assert_file_has(const char *path, const struct profile *expected)
{
    CLEANUP(profile_deinit) struct profile read;
    load(path, &read);
    assert_same(expected, &read);
}

Test(file, a_file_of_each_released_version_is_read_whole)
{
    CLEANUP(profile_deinit) struct profile waking;
    waking_shop_init(&waking);
    assert_file_has(SAMPLE_OF_VERSION(3), &waking);
    CLEANUP(profile_deinit) struct profile shop;
    busy_shop_init(&shop);
    shop.locks.items[2].kind = LOCK_OTHER; /* Version 2 does not say that it is a mutex. */
    assert_file_has(SAMPLE_OF_VERSION(2), &shop);
}

static const char *alter_version_2(const char *sql)
{
    command_run(ARGV("install", "-m", "600", SAMPLE_OF_VERSION(2), "old.perfspy"));
    alter("old.perfspy", sql);
    return "old.perfspy";
}

Test(file, the_step_to_version_3_derives_kinds_and_languages_and_leaves_the_file_alone)
{
    const char *path = alter_version_2(
        "INSERT INTO lock (name) VALUES ('gil of interpreter 2'), ('flock /run/a'), ('fcntl /run/b'), ('gild');"
        "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000) "
        "INSERT INTO lock (name) SELECT 'a' FROM n");
    command_run(ARGV("cp", path, "before"));
    cr_assert_str_eq(query_csv(path, "SELECT kind, count(*) AS n FROM lock GROUP BY 1"),
                     "kind,n\nfile,2\ngil,2\nother,100002\n");
    cr_assert_str_eq(query_csv(path, "SELECT DISTINCT kind, language FROM frame"),
                     "kind,language\nprogram,native\npython,python\nlibrary,native\n");
    command_run(ARGV("cmp", path, "before"));
    const char *piped = "cat old.perfspy | \"$0\" query - 'SELECT kind FROM lock LIMIT 1' --csv";
    command_run(ARGV("install", "-m", "600", SAMPLE_OF_VERSION(2), path));
    cr_assert_str_eq(command_run(ARGV("sh", "-c", piped, perfspy_path())), "kind\ngil\n");
}

Test(file, a_table_that_a_user_added_to_version_2_is_not_taken_for_wakes)
{
    const char *path = alter_version_2("CREATE TABLE wake AS SELECT 'mine' AS id");
    cr_assert_str_eq(query_csv(path, "SELECT count(*) AS n, (SELECT has_wakes FROM profile) AS has FROM thread_wake"),
                     "n,has\n0,0\n");
}

Test(file, views_give_wakes_and_kinds_of_wait_by_name)
{
    const char *path = SAMPLE_OF_VERSION(3), *kinds = "id,name\n";
    cr_assert_str_eq(query_csv(path, "SELECT tid, source, via, waker_tid, waker FROM thread_wake"),
                     "tid,source,via,waker_tid,waker\n7,thread,futex,8,worker\n8,timer,,,\n");
    cr_assert_str_eq(query_csv(path, "SELECT tick, wait_kind FROM thread_sample"),
                     "tick,wait_kind\n65535,\n0,\n65535,lock\n");
    for (enum wait_kind kind = WAIT_NONE + 1; kind < WAIT_KIND_COUNT; kind++)
        kinds = scratch_format("%s%d,%s\n", kinds, kind, wait_kind_name(kind));
    cr_assert_str_eq(query_csv(path, "SELECT * FROM wait_kind"), kinds);
}

Test(file, a_file_that_denies_its_timeline_has_no_wakes_or_ticks)
{
    alter(save_busy_shop("flat.perfspy"), "UPDATE profile SET has_timeline = 0");
    CLEANUP(profile_deinit) struct profile profile;
    load("flat.perfspy", &profile);
    cr_assert(!profile.has_wakes && !profile.wakes.count);
    cr_assert(!ARRAY_ANY(sample, &profile.samples, sample->tick));
}

/* Each expression fails once "kind" names a column that has been filled. Until then, SQLite takes it for a string. */
Test(file, a_step_evaluates_no_expression_of_the_file)
{
    const char *path =
        alter_version_2("ALTER TABLE lock ADD COLUMN mine CHECK (\"kind\" <> 'gil');"
                        "CREATE INDEX overflows ON lock (abs(-9223372036854775807 - (\"kind\" = 'gil')))");
    cr_assert_str_eq(query_csv(path, "SELECT kind FROM lock"), "kind\ngil\nother\n");
}

Test(file, any_profile_comes_back_as_it_was)
{
    for (uint64_t run = 0; run < 20; run++) {
        CLEANUP(profile_deinit) struct profile profile;
        profile_init(&profile, run % 2 == 0);
        for (uint64_t turn = 0, seed = run; turn < run; turn++)
            grow_at_random(&profile, &seed);
        assert_file_has(save(&profile, "random.perfspy"), &profile);
    }
}

static struct profile_writer *open_writer(const char *path)
{
    struct profile_writer *writer;
    cr_assert_null(profile_writer_open(open(path, O_RDWR | O_CREAT, 0600),
                                       open(scratch_format("%s-journal", path), O_RDWR | O_CREAT, 0600), &writer));
    return writer;
}

Test(file, saving_in_steps_keeps_every_change)
{
    CLEANUP(profile_deinit) struct profile profile;
    shop_init(&profile);
    const char *path = "live.perfspy";
    struct profile_writer *writer = open_writer(path);
    for (uint64_t turn = 0, seed = 1; turn <= 30; turn++) {
        grow_at_random(&profile, &seed);
        cr_assert_null(profile_writer_save(writer, &profile, turn == 30));
    }
    profile_writer_close(writer);
    assert_file_has(path, &profile);
    cr_assert_str_empty(scratch_read("live.perfspy-journal"));
}

/* A limit on the size of files kills the writer as it adds pages, when it has changed the older ones. */
static void die_in_a_save(const char *path, struct profile *profile)
{
    pid_t child = fork();
    if (child == 0) {
        struct profile_writer *writer = open_writer(path);
        struct stat status;
        if (profile_writer_save(writer, profile, true) || stat(path, &status) != 0)
            _exit(1);
        for (uint64_t turn = 0, seed = 1; turn < 1000; turn++)
            grow_at_random(profile, &seed);
        signal(SIGXFSZ, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){status.st_size + 8192, status.st_size + 8192});
        _exit(profile_writer_save(writer, profile, true) != NULL);
    }
    int status;
    cr_assert(waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGXFSZ);
}

Test(file, a_journal_applies_to_its_own_file_alone)
{
    CLEANUP(profile_deinit) struct profile small;
    CLEANUP(profile_deinit) struct profile large;
    shop_init(&small);
    busy_shop_init(&large);
    for (uint64_t turn = 0, seed = 2; turn < 100; turn++)
        grow_at_random(&large, &seed);
    die_in_a_save("j.perfspy", &small);
    assert_file_has("j.perfspy", &small);

    /* A run that fails puts back both. */
    cr_assert_eq(run(RECORD, "--backend", "ptrace", "-o", "j.perfspy", "--", "./missing").status, 1);
    assert_file_has("j.perfspy", &small);
    cr_assert_str_eq(list_scratch(), "j.perfspy\nj.perfspy-journal\n");

    command_run(ARGV("cp", save(&large, "large.perfspy"), "j.perfspy"));
    assert_file_has("j.perfspy", &large);
}

Test(file, a_damaged_journal_does_not_spoil_a_whole_file)
{
    CLEANUP(profile_deinit) struct profile profile;
    shop_init(&profile);
    die_in_a_save("j.perfspy", &profile);
    command_run(ARGV("cp", save(&profile, "whole.perfspy"), "j.perfspy"));
    /* Its header now says that the file had two thousand million pages. */
    AUTO_CLOSE int fd = open("j.perfspy-journal", O_WRONLY);
    cr_assert_eq(pwrite(fd, "\x7f", 1, 16), 1);
    assert_file_has("j.perfspy", &profile);
    scratch_write("j.perfspy-journal", "no journal at all");
    assert_file_has("j.perfspy", &profile);
}

/* SQLite itself applies any journal that it finds. */
Test(file, what_lay_beside_an_older_file_goes_with_it)
{
    const char *const *commands[] = {ARGV(perfspy_path(), "render", save_shop("in.perfspy"), "-o", "j.perfspy"),
                                     ARGV(RECORD, "--backend", "ptrace", "-o", "j.perfspy", "--", "true")};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        for (const char *const *name = ARGV("j.perfspy-journal", "j.perfspy-wal", "j.perfspy-shm"); *name; name++)
            scratch_write(*name, "older");
        command_run(commands[i]);
        cr_assert_str_eq(list_scratch(), "in.perfspy\nj.perfspy\n");
    }
}

Test(file, in_wal_mode_it_opens_with_what_has_been_committed)
{
    CLEANUP(profile_deinit) struct profile profile;
    shop_init(&profile);
    const char *path = save(&profile, "wal.perfspy");
    alter(path, "PRAGMA journal_mode = WAL");
    assert_file_has(path, &profile);
    assert_outcome(run("sh", "-c", "cat wal.perfspy | \"$0\" report -", perfspy_path()), 0, "");

    sqlite3 *db;
    sqlite3_open(path, &db);
    cr_assert_eq(sqlite3_exec(db,
                              "CREATE TABLE mine AS SELECT zeroblob(50000) AS x; UPDATE sample SET weight = 7;"
                              "BEGIN; UPDATE sample SET weight = 9",
                              NULL, NULL, NULL),
                 SQLITE_OK);
    cr_assert_eq(sqlite3_db_cacheflush(db), SQLITE_OK);
    cr_assert_str_eq(query_csv(path, "SELECT max(weight) AS w, (SELECT length(x) FROM mine) AS n FROM sample"),
                     "w,n\n7,50000\n");
    sqlite3_close(db);
}

Test(file, a_save_that_was_killed_halfway_is_undone_without_writing_to_the_folder)
{
    CLEANUP(profile_deinit) struct profile profile;
    shop_init(&profile);
    const char *path = save(&profile, "torn.perfspy");
    pid_t child = fork();
    if (child == 0) {
        sqlite3 *db;
        sqlite3_open(path, &db);
        sqlite3_exec(db,
                     "PRAGMA synchronous = OFF; BEGIN; UPDATE sample SET utid = 99;"
                     "INSERT INTO note (text) VALUES (zeroblob(50000))",
                     NULL, NULL, NULL);
        _exit(sqlite3_db_cacheflush(db));
    }
    cr_assert_eq(waitpid(child, NULL, 0), child);
    const char *const *describe = ARGV("sh", "-c", "stat -c '%n %z' . torn*; cksum torn*");
    const char *before = command_run(describe);
    assert_file_has(path, &profile);
    cr_assert_str_eq(command_run(describe), before);
    cr_assert_eq(unlink("torn.perfspy-journal"), 0);
    assert_refused(path, "is corrupt");
}

Test(file, each_kind_of_bad_file_has_its_own_message)
{
    assert_refused("missing.perfspy", "cannot read missing.perfspy: No such file");
    assert_refused(scratch_write("empty.perfspy", ""), "is empty");
    assert_refused(scratch_write("text.perfspy", "main;work 1\n"), "is not a perfspy profile");
    alter("foreign.db", "CREATE TABLE t (x)");
    assert_refused("foreign.db", "another program's SQLite database");
    alter(save_shop("newer.perfspy"), "PRAGMA user_version = 4");
    assert_refused("newer.perfspy", "from a newer perfspy: its format is version 4");
    assert_refused(SAMPLE_OF_VERSION(1), "is too old: its format is version 1");
    cr_assert_eq(truncate(save_shop("cut.perfspy"), 9000), 0);
    assert_refused("cut.perfspy", "is truncated: it has 9000 of");
    cr_assert_eq(truncate("cut.perfspy", 40), 0);
    assert_refused("cut.perfspy", "is truncated");
}

Test(file, rows_and_tables_that_break_the_model_are_refused)
{
    static const char *const cases[][2] = {
        {"UPDATE stack SET parent_id = id", "'parent_id'"},
        {"UPDATE stack SET frame_id = 99", "'frame_id'"},
        {"UPDATE frame SET name_id = -1", "'name_id'"},
        {"UPDATE frame SET kind = 'cobol'", "'kind'"},
        {"UPDATE frame SET language = 'cobol'", "'language'"},
        {"UPDATE lock SET kind = 'latch'", "'kind'"},
        {"UPDATE string SET text = 'twice' WHERE id > 2", "table 'string'"},
        {"UPDATE sample SET utid = 2", "'utid'"},
        {"UPDATE sample SET state = 5", "'state'"},
        {"UPDATE sample SET weight = 1e999", "'weight'"},
        {"UPDATE sample SET weight = 1e308", "too large"},
        {"UPDATE sample SET ts = 'noon'", "'ts'"},
        {"UPDATE sample SET lock_set_id = 3", "'lock_set_id'"},
        {"UPDATE sample SET tick = 65536", "'tick'"},
        {"UPDATE sample SET wait_kind_id = 16", "'wait_kind_id'"},
        {"UPDATE wake SET ts = -1", "'ts'"},
        {"UPDATE wake SET utid = 2", "'utid'"},
        {"UPDATE wake SET source = 'alarm'", "'source'"},
        {"UPDATE wake SET via_id = 16", "'via_id'"},
        {"UPDATE wake SET waker_tid = 1 << 31", "'waker_tid'"},
        {"UPDATE wake SET waker_name = NULL", "'waker_name'"},
        {"DROP TABLE wake", "no table 'wake'"},
        {"DELETE FROM sample WHERE id = 1", "'id'"},
        {"UPDATE lock_set SET rest_id = 2", "'rest_id'"},
        {"UPDATE slice SET lock_id = 3 WHERE lock_id", "'lock_id'"},
        {"UPDATE slice SET successor_utid = 2", "'successor_utid'"},
        {"UPDATE slice SET waiter_count = 2", "'waiter_count'"},
        {"UPDATE slice SET first_waiter_id = 0, waiter_count = 1", "share their waiters"},
        {"UPDATE slice SET name = '' WHERE id = 4", "row 4 of table 'slice'"},
        {"UPDATE slice SET utid = 2 WHERE lock_id IS NULL", "'utid'"},
        {"UPDATE slice SET task = 1 << 29", "'task'"},
        {"UPDATE slice SET is_instant = 1", "'is_instant'"},
        {"UPDATE flow SET arg_set_id = 0", "'arg_set_id'"},
        {"UPDATE flow SET arg_set_id = 1", "'arg_set_id'"},
        {"UPDATE flow SET phase = 'middle'", "'phase'"},
        {"UPDATE args SET arg_set_id = 1 WHERE id = 2", "'arg_set_id'"},
        {"UPDATE args SET value = x'00'", "'value'"},
        {"UPDATE counter SET value = -1e999", "'value'"},
        {"DROP TABLE flow", "no table 'flow'"},
        {"DELETE FROM profile", "'profile' is empty"},
        {"DROP TABLE note; CREATE VIEW note AS SELECT 0 AS id, 'x' AS text", "no table 'note'"},
        {"DROP TABLE note; CREATE TABLE note (id INTEGER PRIMARY KEY, text AS ('x'))", "computed column"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        alter(save_busy_shop("bad.perfspy"), cases[i][0]);
        assert_refused("bad.perfspy", cases[i][1]);
    }
}

Test(file, random_damage_is_refused_or_leaves_a_profile_that_can_be_saved_again)
{
    size_t size, refusals = 0, runs = 150;
    const char *good = scratch_own(file_read(&size, "%s", save_busy_shop("good.perfspy")));
    char *bytes = scratch_own(must_alloc(size));
    for (uint64_t run = 0, seed = 7; run < runs; run++) {
        memcpy(bytes, good, size);
        /* Most of so small a file is free space, which is zeros. */
        for (int hits = 0; hits < 2;) {
            size_t at = random_next(&seed) % size;
            hits += bytes[at] != 0;
            if (bytes[at])
                bytes[at] = (char)random_next(&seed);
        }
        CLEANUP(profile_deinit) struct profile profile;
        profile_init(&profile, true);
        struct error *error = profile_file_read_bytes(bytes, size, "damaged", &profile);
        refusals += error != NULL;
        if (!error)
            assert_file_has(save(&profile, "again.perfspy"), &profile);
        error_free(error);
    }
    cr_assert(refusals > 0 && refusals < runs, "%zu refusals", refusals);
}
