#include "support/cli.h"

#include <stdlib.h>
#include <unistd.h>

#include "support/workload.h"

void enter_scratch(void)
{
    cr_assert_eq(chdir(scratch_path(".")), 0);
    setenv("TMPDIR", scratch_path("."), true);
    setenv("LC_ALL", "C", true);
    unsetenv("SUDO_UID");
}

const char *perfspy_path(void)
{
    return BUILD_DIR "/perfspy";
}

const char *perfspy_for_stranger(void)
{
    require_root("switching users");
    require_program("setpriv");
    command_run(ARGV("install", "-m", "755", perfspy_path(), scratch_path("perfspy")));
    return scratch_path("perfspy");
}

void assert_outcome(struct outcome outcome, int status, const char *message)
{
    cr_assert_eq(outcome.status, status, "status %d, not %d:\n%s%s", outcome.status, status, outcome.out, outcome.err);
    assert_contains(outcome.err, message);
}

const char *start_busy(void)
{
    return scratch_format("%d", workload_start("chain").pid);
}

const char *start_sleeper(const char *word)
{
    /* Opening a FIFO that has no writer sleeps for ever, with no child to clean up. */
    const char *fifo = scratch_path("never");
    const char *script = "[ -p \"$1\" ] || mkfifo \"$1\"; echo ready; read line < \"$1\"";
    return scratch_format("%d", workload_start_command(ARGV("sh", "-c", script, word, fifo)).pid);
}

struct process start_sampling(const char *const *argv)
{
    struct process process = process_start(argv);
    process_await_output(&process, SAMPLING);
    return process;
}

const char *list_scratch(void)
{
    return command_run(ARGV("ls", "-A", scratch_path(".")));
}

json_t *parse_json(const char *text)
{
    json_error_t error;
    json_t *value = json_loads(text, 0, &error);
    cr_assert_not_null(value, "%s:\n%s", error.text, text);
    return value;
}
