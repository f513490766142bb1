/* Loads the embedded BPF programs, and is the user-space end of their maps. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"
#include "sampler/capture/followed.h"

struct program {
    struct bpf_object *object;
    struct bpf_link *fork_link, *exec_link, *exit_link, *wakeup_link, *growth_link;
    int tick_fd, request_fd, stillness_fd, count_fd, park_fd, naming_fd, woken_fd, ring_fd, followed_fd;
    struct map woken; /* The tids of parked threads that have been woken, for their sweepers to take out. */
};

/* `ring_size` is a power of two. Whether or not this fails, program_unload() releases what there is. */
MUST_CHECK struct error *program_load(struct program *program, const struct settings *settings, size_t ring_size,
                                      enum mode mode);
void program_unload(struct program *program);

/* Clears what the last recording left, so that the programs can serve another on the CPU clock. */
void program_reset(struct program *program);

/* Also tells the programs what has changed about a process. */
MUST_CHECK struct error *program_follow(struct program *program, const struct followed_process *process);
void program_unfollow(struct program *program, pid_t pid);

/* For STRANGERS_IN_CGROUP. */
MUST_CHECK struct error *program_set_cgroup(struct program *program, int folder_fd);

struct state program_read_state(const struct program *program);

/* In memory mode, growth is captured between these calls. */
MUST_CHECK struct error *program_watch_growth(struct program *program);
void program_ignore_growth(struct program *program);

/* The rest are for sweeps. */

/* An iterator over the threads of the process `pid`, or if that is 0 over the thread `tid`. */
MUST_CHECK struct error *program_open_iterator(struct program *program, pid_t pid, pid_t tid,
                                               struct bpf_link **iterator);

/* Has the thread's next wake-up reported. False if it is no longer asleep as it was listed. */
bool program_park(struct program *program, pid_t tid);
void program_collect_woken(struct program *program);

/* The thread count of the process that the listed thread is in; 0 if that is not known. */
size_t program_count_threads(const struct program *program, pid_t tid);

void program_watch_locks(struct program *program, const struct followed_process *process);

/* Has the iterator list the thread in full next time. */
void program_forget_listing(struct program *program, pid_t tid);

/* Whether the thread has not run since it was listed. */
bool program_has_stood_still(const struct program *program, pid_t tid);

/* Interrupts that CPU and, if the thread is on it, captures it into the ring. */
bool program_capture_on(const struct program *program, uint32_t cpu, pid_t tid, uint32_t weight, uint16_t tick);

/* For `struct wake_sources`. `argument` is a program that reports wakes. */
void program_name_kernel_address(void *argument, uint64_t address, char name[KERNEL_NAME_SIZE]);
