/* What /proc says about a process or thread. Any of these can fail because it has just exited. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/array.h"

/* The kernel's flags of a task. */
#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000

enum {
    PROC_NAME_SIZE = 16
};

struct proc_stat {
    char name[PROC_NAME_SIZE];
    char state; /* R, S, D, T, t, Z and so on */
    pid_t parent;
    unsigned flags; /* PF_ bits. */
    uint64_t fault_count;
    uint64_t resident_bytes; /* Of the process; 0 once the thread has begun to exit. */
    unsigned thread_count;
    uint64_t cpu_ns, children_cpu_ns; /* In whole clock ticks. The second is for children that it has waited for. */
    uint64_t start_ticks;
    uint64_t stack_start; /* The main thread's first stack pointer, or 0 if we may not know. */
    int cpu;
};

struct proc_status {
    pid_t pid;      /* Of the process that the thread belongs to. */
    pid_t inner_id; /* The thread's id in its own PID namespace. */
    pid_t tracer;
    uid_t real_uid, effective_uid;
    uint64_t switch_count;                        /* How often the thread has left a CPU. */
    uint64_t caught_signals, deliverable_signals; /* A bit for each: with a handler; pending and not blocked. */
};

typedef ARRAY(pid_t) pid_list;

/* `stat` is the main thread's. That is a zombie from its own exit on, but the process lives while it has others.
 * A count of 0 tells nothing: the thread was being freed as we read, perhaps because another had called exec. */
static inline bool proc_has_exited(const struct proc_stat *stat)
{
    return stat->state == 'Z' && stat->thread_count == 1;
}

/* The unit of the times that /proc gives in clock ticks. */
uint64_t proc_tick_ns(void);

/* These take the id of a process or of any thread. */
bool proc_read_stat(pid_t id, struct proc_stat *stat);
bool proc_read_status(pid_t id, struct proc_status *status);

/* For reading again and again. The descriptor stays with that thread even if its id is reused. */
int proc_open_stat(pid_t id);
bool proc_reread_stat(int stat_fd, struct proc_stat *stat);

/* For a descriptor that is only kept to save opening its file again. Returns it, unless half of those that we may have
 * are in use: then it is closed, and the result is -1. */
int proc_keep_if_plenty(int fd);

/* The arguments joined by spaces, or the name if it has none; NULL if it has gone. The caller frees it. */
char *proc_read_command(pid_t pid);

/* The path of the binary that the thread runs, for the caller to free; or NULL. */
char *proc_read_binary_path(pid_t tid);

/* The thread's root directory, as an O_PATH descriptor; or -1. */
int proc_open_root(pid_t tid);

/* A thread through which /proc shows the process's memory, as it no longer does through a main thread that has exited.
 */
pid_t proc_live_thread(pid_t pid);

/* Readable once the process has exited; -1 before Linux 5.3. */
int proc_open_exit(pid_t pid);

/* These append to `list`. */
void proc_list_processes(pid_list *list);
void proc_list_threads(pid_t pid, pid_list *list);
void proc_list_children(pid_t pid, pid_list *list);

/* The CPU time of all its threads, dead ones included; 0 if it has gone. */
uint64_t proc_cpu_time_ns(pid_t pid);
