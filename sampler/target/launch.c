#include "sampler/target/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/memory.h"
#include "sampler/target/privileges.h"
#include "sampler/target/proc.h"

enum {
    STATUS_NEVER_RAN = 127
};

/* Both ways, a message is an errno, or 0 for "go on". */
static bool send_code(int fd, int code)
{
    return send(fd, &code, sizeof code, MSG_NOSIGNAL) == sizeof code;
}

static bool receive_code(int fd, int *code)
{
    return TEMP_FAILURE_RETRY(recv(fd, code, sizeof *code, 0)) == sizeof *code;
}

static bool take_final_identity(void)
{
    /* This child stays undumpable until its exec: root can trace it, and the caller cannot reach our descriptors. */
    struct caller caller;
    if (caller_find(&caller))
        return caller_become(&caller);
    /* File capabilities make us undumpable, which would keep even our own tracer out. */
    if (geteuid() != 0 && prctl(PR_GET_DUMPABLE) != 1)
        return privileges_drop() && prctl(PR_SET_DUMPABLE, 1) == 0;
    return true;
}

static void restore_signals(const struct launch_options *options)
{
    /* Discards a Ctrl-Z that came meanwhile, which would stop us short of the exec that perfspy is waiting for. */
    signal(SIGTSTP, signal(SIGTSTP, SIG_IGN));
    signal(SIGCHLD, options->ignores_sigchld ? SIG_IGN : SIG_DFL);
    sigprocmask(SIG_SETMASK, &options->signal_mask, NULL);
}

static bool redirect(const struct launch_options *options)
{
    if (options->stdout_to_stderr && dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return false;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && options->shuns_terminal; fd++) {
        AUTO_CLOSE int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
        if (isatty(fd) && dup2(fd == STDIN_FILENO ? null_fd : options->output_fd, fd) < 0)
            return false;
    }
    return true;
}

/* Returns only if the command did not run. */
static void run_child(const struct launch_options *options, int control_fd)
{
    bool is_ready = take_final_identity() && redirect(options);
    int go_on;
    if (!send_code(control_fd, is_ready ? 0 : errno) || !is_ready || !receive_code(control_fd, &go_on))
        return;
    restore_signals(options);
    for (char *const *variable = options->variables; variable && *variable; variable++)
        putenv(*variable);
    execvp(options->argv[0], options->argv);
    send_code(control_fd, errno);
}

struct error *launch_prepare(const struct launch_options *options, struct launch *launch)
{
    const char *program = options->argv[0];
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno(errno, "cannot run %s", program);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        run_child(options, ends[1]);
        _exit(STATUS_NEVER_RAN);
    }
    int code = errno;
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return error_from_errno(code, "cannot fork to run %s", program);
    }
    *launch = (struct launch){.program = program, .pid = pid, .exit_fd = proc_open_exit(pid), .control_fd = ends[0]};
    if (!receive_code(launch->control_fd, &code))
        code = ESRCH;
    if (!code)
        return NULL;
    launch_abandon(launch);
    return error_from_errno(code, "cannot run %s as the calling user", program);
}

static struct error *explain_exec_failure(const char *program, int code)
{
    struct error *error = error_from_errno(code, "cannot run %s", program);
    struct caller caller;
    bool is_under_sudo = caller_find(&caller), is_here = access(program, F_OK) == 0, is_path = strchr(program, '/');
    if (code == EACCES)
        return error_hint(error, "It must be a file that %s may execute.",
                          is_under_sudo ? "the user who called sudo" : "you");
    if (code != ENOENT)
        return error;
    if (is_here && is_path)
        return error_hint(error, "The file is there, but the interpreter or loader that it names is not.");
    if (is_here)
        return error_hint(error, "For the one in this folder, write ./%s.", program);
    if (is_path)
        return error_hint(error, "Check the path.");
    return error_hint(error, "It is not on the PATH%s.", is_under_sudo ? " that sudo set: give its full path" : "");
}

struct error *launch_release(struct launch *launch)
{
    AUTO_CLOSE int control_fd = TAKE_FD(launch->control_fd);
    if (!send_code(control_fd, 0))
        return error_new("cannot run %s: it was killed before it began", launch->program);
    /* A successful exec closes the other end. */
    int code;
    return receive_code(control_fd, &code) ? explain_exec_failure(launch->program, code) : NULL;
}

bool launch_has_exited(const struct launch *launch)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)launch->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
        return true;
    /* A tracer is told of stops even if it does not ask. */
    return info.si_pid && (info.si_code == CLD_EXITED || info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED);
}

struct error *launch_reap(struct launch *launch, int *status)
{
    AUTO_CLOSE int exit_fd = TAKE_FD(launch->exit_fd);
    AUTO_CLOSE int control_fd = TAKE_FD(launch->control_fd);
    int raw;
    if (TEMP_FAILURE_RETRY(waitpid(TAKE_VALUE(launch->pid, 0), &raw, 0)) < 0)
        return error_from_errno(errno, "cannot learn the exit status of %s", launch->program);
    *status = WIFEXITED(raw) ? WEXITSTATUS(raw) : STATUS_SIGNAL_BASE + WTERMSIG(raw);
    return NULL;
}

void launch_abandon(struct launch *launch)
{
    /* Without its socket it exits by itself, even if its new ids keep us from killing it. */
    if (launch->control_fd >= 0)
        close(TAKE_FD(launch->control_fd));
    int status;
    error_free(launch_reap(launch, &status));
}
