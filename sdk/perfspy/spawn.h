/* Part of perfspy.h: runs the perfspy program as a grandchild, so that this program gets no SIGCHLD, and its wait()
 * sees no unknown child. The process in between never execs, which lets it end without a signal. */
#ifndef PERFSPY_SPAWN_H
#define PERFSPY_SPAWN_H

#include "system.h"

enum {
    PERFSPY_STACK_SIZE = 128 * 1024
};

/* Both children share our memory, as after vfork(), and put their results here. */
struct perfspy_job {
    const char *const *arguments;
    int out_fd, error_fd; /* Or -1, to discard that stream. */
    int is_awaited;
    char *stacks;
    int pid, wait_status, error;
};

static inline void perfspy_set_signal_mask(uint64_t mask, uint64_t *earlier)
{
    PERFSPY_CALL(SYS_rt_sigprocmask, PERFSPY_SIG_SETMASK, &mask, earlier, sizeof mask);
}

static inline void perfspy_redirect(int from, int to)
{
    if (from == to)
        PERFSPY_CALL(SYS_fcntl, to, F_SETFD, 0, 0);
    else
        PERFSPY_CALL(SYS_dup3, from, to, 0, 0);
}

/* The program gets a session of its own, so that Ctrl-C does not stop it from writing the profile. */
PERFSPY_COLD __attribute__((no_sanitize_address)) int perfspy_become_program(void *argument)
{
    struct perfspy_job *job = (struct perfspy_job *)argument;
    int null_fd = perfspy_open("/dev/null", O_RDWR);
    perfspy_redirect(null_fd, 0);
    perfspy_redirect(job->out_fd < 0 ? null_fd : job->out_fd, 1);
    perfspy_redirect(job->error_fd < 0 ? null_fd : job->error_fd, 2);
    if (PERFSPY_CALL(PERFSPY_SYS_CLOSE_RANGE, 3, UINT32_MAX, 0, 0) != 0)
        for (uint64_t fd = 3, limit = perfspy_limit(PERFSPY_RLIMIT_NOFILE); fd < limit && fd < 65536; fd++)
            perfspy_close((int)fd);
    perfspy_libc_syscall(SYS_setsid);
    perfspy_set_signal_mask(0, NULL);
    perfspy_libc_execvp(job->arguments[0], job->arguments);
    job->error = errno;
    return 127;
}

static inline void perfspy_reap(int pid, int *wait_status)
{
    while (PERFSPY_CALL(SYS_wait4, pid, wait_status, PERFSPY_WAIT_ALL, 0) < 0 && errno == EINTR)
        continue;
}

PERFSPY_COLD __attribute__((no_sanitize_address)) int perfspy_go_between(void *argument)
{
    struct perfspy_job *job = (struct perfspy_job *)argument;
    const uint64_t default_action[4] = {0, 0, 0, 0};
    for (int number = 1; number <= 64; number++)
        PERFSPY_CALL(SYS_rt_sigaction, number, default_action, 0, sizeof(uint64_t));
    job->pid = perfspy_libc_clone(perfspy_become_program, job->stacks + PERFSPY_STACK_SIZE,
                                  PERFSPY_CLONE_VM_VFORK | PERFSPY_SIGCHLD, job);
    if (job->pid < 0)
        job->error = errno;
    else if (job->is_awaited || job->error)
        perfspy_reap(job->pid, &job->wait_status);
    return 0;
}

/* Returns 0 or an errno. Meanwhile the calling thread takes no signals, as the children must run no handler. */
PERFSPY_COLD int perfspy_spawn(struct perfspy_job *job)
{
    uint64_t mask = 0;
    job->stacks = (char *)malloc((size_t)2 * PERFSPY_STACK_SIZE);
    if (!job->stacks)
        return ENOMEM;
    perfspy_set_signal_mask(UINT64_MAX, &mask);
    int pid = perfspy_libc_clone(perfspy_go_between, job->stacks + (size_t)2 * PERFSPY_STACK_SIZE,
                                 PERFSPY_CLONE_VM_VFORK, job);
    if (pid < 0)
        job->error = errno;
    else
        perfspy_reap(pid, NULL);
    perfspy_set_signal_mask(mask, NULL);
    free(job->stacks);
    return job->error;
}

#endif
