#include "support/process.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "support/scratch.h"

#define PATIENCE_NS (120 * NS_PER_S)

static int open_collector(void)
{
    int fd = memfd_create("output", MFD_CLOEXEC);
    cr_assert(fd >= 0 && fcntl(fd, F_SETFL, O_APPEND) == 0);
    return fd;
}

struct process process_start(const char *const *argv)
{
    struct process process = {.out_fd = open_collector(), .err_fd = open_collector()};
    process.pid = fork();
    if (process.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        /* Lets a sibling trace it where Yama allows only ancestors. */
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(process.out_fd, STDOUT_FILENO);
        dup2(process.err_fd, STDERR_FILENO);
        execvp(argv[0], (char *const *)argv);
        perror(argv[0]);
        _exit(127);
    }
    cr_assert_gt(process.pid, 0, "cannot fork");
    return process;
}

static bool has_exited(const struct process *process)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

void process_await_output(const struct process *process, const char *text)
{
    for (uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS;; usleep(2000)) {
        bool is_over = has_exited(process) || clock_now_ns() > deadline_ns;
        AUTO_FREE char *out = file_read_fd(process->out_fd, NULL);
        AUTO_FREE char *err = file_read_fd(process->err_fd, NULL);
        if (strstr(out, text) || strstr(err, text))
            return;
        if (is_over)
            cr_assert_fail("process %d never printed \"%s\":\n%s%s", process->pid, text, out, err);
    }
}

struct outcome process_finish(struct process *process)
{
    uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS;
    while (!has_exited(process) && clock_now_ns() < deadline_ns)
        usleep(5000);
    bool is_hung = !has_exited(process);
    if (is_hung)
        kill(process->pid, SIGKILL);
    int status;
    cr_assert_eq(waitpid(process->pid, &status, 0), process->pid);
    struct outcome outcome = {
        .status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
        .out = scratch_own(file_read_fd(process->out_fd, NULL)),
        .err = scratch_own(file_read_fd(process->err_fd, NULL)),
    };
    close(process->out_fd);
    close(process->err_fd);
    cr_assert_not(is_hung, "process %d hung:\n%s%s", process->pid, outcome.out, outcome.err);
    return outcome;
}

struct outcome process_run(const char *const *argv)
{
    struct process process = process_start(argv);
    return process_finish(&process);
}

void require_program(const char *name)
{
    if (process_run(ARGV("sh", "-c", "command -v \"$0\"", name)).status != 0)
        cr_skip_test("%s is not installed", name);
}

void require_root(const char *reason)
{
    if (geteuid() != 0)
        cr_skip_test("needs root for %s", reason);
}

void require_x86_64(const char *feature)
{
    struct utsname system;
    if (uname(&system) != 0 || strcmp(system.machine, "x86_64") != 0)
        cr_skip_test("%s is only for x86-64", feature);
}

void require_real_cpu(const char *need)
{
    if (getenv("PERFSPY_EMULATED"))
        cr_skip_test("the emulated CPU is too slow %s", need);
}

double working_s(double seconds)
{
    return getenv("PERFSPY_EMULATED") ? 10 * seconds : seconds;
}
