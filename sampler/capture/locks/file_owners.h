/* Finds the processes that hold the file locks that threads wait for, and reports them as WAKE_OWNER_SEEN.
 *
 * /proc/locks lists them all, but a reader of it waits some 10 ms for the kernel, which stops all file locking while it
 * writes the list. So each sweep asks only the descriptors that are known to be open on the file, and /proc/locks is
 * read now and then, when none of those has the lock. All zeros is a start. */
#pragma once

#include "sampler/event.h"
#include "sampler/pacer.h"

struct followed;
struct followed_process;

/* What a thread has asked for. */
struct file_request {
    int fd;
    enum {
        FILE_LOCK_FLOCK,
        FILE_LOCK_POSIX, /* Owned by a process. The other two are owned by an open file. */
        FILE_LOCK_OPEN_FILE
    } family;
    bool is_exclusive;
    uint64_t first_byte, last_byte;
};

/* The threads of one process that waited for a file lock when they were last captured. */
struct file_waiters {
    struct map by_tid;
};

/* Each new capture of a thread forgets it, and then adds it if it waits. */
void file_waiters_forget(struct file_waiters *waiters, pid_t tid);
void file_waiters_add(struct file_waiters *waiters, pid_t tid, struct file_request request);
void file_waiters_deinit(struct file_waiters *waiters);

struct file_owners {
    ARRAY(struct locked_file *) files;
    struct pacer searching;
    uint64_t rested_ns; /* No owner is looked for before then, which keeps this to a tenth of the time. */
    char *listing;      /* The last text of /proc/locks, or NULL. */
    uint64_t listed_ns, listing_due_ns;
};

/* Appends an event for each thread that the sweep's events, from `first` on, show asleep on a file lock. */
void file_owners_report(struct file_owners *owners, const struct followed *followed, struct followed_process *process,
                        event_list *events, size_t first);
void file_owners_deinit(struct file_owners *owners);
