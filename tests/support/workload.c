#include "support/workload.h"

#include <criterion/criterion.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "support/command.h"
#include "support/scratch.h"

#define PATIENCE_NS (60 * NS_PER_S)

const char *workload_path(const char *name)
{
    return scratch_format(BUILD_DIR "/workloads/%s", name);
}

const char *workload_source(const char *file_name)
{
    glob_t found;
    int result = glob(scratch_format(SOURCE_DIR "/tests/workloads/*/%s", file_name), 0, NULL, &found);
    cr_assert(result == 0 && found.gl_pathc == 1, "%s must be in exactly one folder of tests/workloads", file_name);
    const char *path = scratch_format("%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

struct workload workload_start_named(const char *const *name_and_arguments)
{
    const char *path = workload_path(name_and_arguments[0]);
    return workload_start_command(command_join(ARGV(path, WORKLOAD_UNTIL_FINISHED), name_and_arguments + 1));
}

struct workload workload_start_command(const char *const *argv)
{
    struct process process = process_start(argv);
    process_await_output(&process, "ready");
    return (struct workload){.process = process, .pid = process.pid};
}

struct workload workload_start_in_namespace(const char *const *argv)
{
    require_root("making namespaces");
    require_program("unshare");
    struct workload workload =
        workload_start_command(command_join(ARGV("unshare", "--mount-proc", "--pid", "--kill-child"), argv));
    workload.pid = atoi(scratch_read(scratch_format("/proc/%d/task/%d/children", workload.pid, workload.pid)));
    return workload;
}

const char *workload_compile_with(const char *compiler, const char *file_name, const char *const *flags)
{
    require_program(compiler);
    const char *path = scratch_path(scratch_format("%.*s", (int)strcspn(file_name, "."), file_name));
    command_run(command_join(ARGV(compiler, workload_source(file_name), "-o", path), flags));
    return path;
}

void workload_finish(struct workload *workload)
{
    if (workload->figures)
        return;
    kill(workload->pid, SIGTERM);
    struct outcome outcome = process_finish(&workload->process);
    cr_assert_eq(outcome.status, 0, "the workload exited with %d:\n%s%s", outcome.status, outcome.out, outcome.err);
    workload->figures = outcome.out;
}

double workload_figure(struct workload *workload, const char *key)
{
    workload_finish(workload);
    const char *label = scratch_format("%s=", key);
    for (const char *word = workload->figures; *word; word += strspn(word, " \n")) {
        if (strncmp(word, label, strlen(label)) == 0)
            return strtod(word + strlen(label), NULL);
        word += strcspn(word, " \n");
    }
    cr_assert_fail("the workload reported no %s:\n%s", key, workload->figures);
    return 0;
}

int workload_count_threads(const struct workload *workload, const char *states)
{
    glob_t paths;
    const char *pattern = scratch_format("/proc/%d/task/*/stat", workload->pid);
    cr_assert_eq(glob(pattern, 0, NULL, &paths), 0, "process %d has gone", workload->pid);
    int count = 0;
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        AUTO_FREE char *stat = file_read(NULL, "%s", paths.gl_pathv[i]);
        const char *name_end = stat ? strrchr(stat, ')') : NULL;
        count += name_end && strchr(states, name_end[2]);
    }
    globfree(&paths);
    return count;
}

void workload_await_sleepers(const struct workload *workload, int count)
{
    uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS;
    for (; workload_count_threads(workload, "S") < count; usleep(1000))
        cr_assert_lt(clock_now_ns(), deadline_ns, "%d threads were never asleep", count);
}

pid_t workload_tid(const struct workload *workload, const char *name)
{
    glob_t paths;
    const char *pattern = scratch_format("/proc/%d/task/*/stat", workload->pid), *label = scratch_format("(%s)", name);
    cr_assert_eq(glob(pattern, 0, NULL, &paths), 0, "process %d has gone", workload->pid);
    pid_t tid = 0;
    for (size_t i = 0; i < paths.gl_pathc && !tid; i++) {
        AUTO_FREE char *stat = file_read(NULL, "%s", paths.gl_pathv[i]);
        if (stat && strstr(stat, label))
            tid = atoi(stat);
    }
    globfree(&paths);
    cr_assert_neq(tid, 0, "no thread is called %s", name);
    return tid;
}
