/* The guide's example, on a stripped server that we did not write. It listens only on a socket in the scratch folder.
 */
#include <glob.h>
#include <unistd.h>

#include "support/why.h"

#define SLOW_QUERY "SELECT count(*) FROM generate_series(1, 50000) a, generate_series(1, 50000) b"
#define UPDATE "UPDATE account SET balance = balance + 1"

static const char *program(const char *name)
{
    glob_t found;
    if (glob(scratch_format("/usr/lib/postgresql/*/bin/%s", name), 0, NULL, &found) != 0)
        cr_skip_test("PostgreSQL is not installed");
    const char *path = scratch_format("%s", found.gl_pathv[found.gl_pathc - 1]);
    globfree(&found);
    return path;
}

static struct process start_server(void)
{
    command_run(command_unprivileged(
        ARGV(program("initdb"), "--no-sync", "--no-locale", "--auth=trust", "--username=test", scratch_path("data"))));
    struct process server = process_start(
        command_unprivileged(ARGV(program("postgres"), "-D", scratch_path("data"), "-k", scratch_path("data"), "-c",
                                  "listen_addresses=", "-c", "fsync=off", "-c", "jit=off", "-p", "5432")));
    process_await_output(&server, "ready to accept connections");
    return server;
}

static const char *const *psql(const char *sql)
{
    return command_join(ARGV(program("psql"), "-XAt", "-h", scratch_path("data"), "-p", "5432", "-U", "test"),
                        ARGV("-d", "postgres", "-c", sql));
}

static int await_backend(const char *condition)
{
    const char *sql = scratch_format("SELECT pid FROM pg_stat_activity WHERE %s", condition);
    for (int tries = 0; tries < 1000; tries++, usleep(10000)) {
        int pid = (int)strtol(command_run(psql(sql)), NULL, 10);
        if (pid)
            return pid;
    }
    cr_assert_fail("no backend has %s", condition);
    return 0;
}

Test(postgres, a_blocked_update_is_traced_to_the_backend_that_holds_the_row, .init = enter_scratch)
{
    backend_select("ebpf");
    struct process server = start_server();
    command_run(psql("CREATE TABLE account AS SELECT 0 AS balance"));
    struct process slow = process_start(psql(UPDATE "; " SLOW_QUERY));
    int holder = await_backend("backend_xid IS NOT NULL AND query LIKE 'UPDATE%'");
    struct process update = process_start(psql(UPDATE));
    int blocked = await_backend("wait_event_type = 'Lock'");

    struct process perfspy =
        start_sampling(ARGV(perfspy_path(), "why", "--json", "-s", "--pid", scratch_format("%d", server.pid),
                            "--thread", scratch_format("%d", blocked)));
    usleep(800000);
    command_run(psql(scratch_format("SELECT pg_cancel_backend(%d)", holder)));
    process_finish(&slow);
    cr_assert_eq(process_finish(&update).status, 0);
    kill(perfspy.pid, SIGINT);
    const json_t *result = why_parse(process_finish(&perfspy).out);
    kill(server.pid, SIGQUIT);
    process_finish(&server);

    const json_t *cause = first_cause(result), *root = root_cause(cause);
    cr_assert(has_frame(json_object_get(cause, "victim"), "XactLockTableWait"), "%s", show(cause));
    cr_assert_eq(number_at(root, "pid"), holder, "%s", show(cause));
    cr_assert_str_eq(string_at(root, "via"), "signal");
    cr_assert_gt(blamed_ms(result, "standard_ExecutorRun"), number_at(result, "waited_ms") / 2, "%s", show(result));
}
