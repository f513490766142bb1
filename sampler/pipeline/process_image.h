/* What the pipeline knows of one process while it runs one program. */
#pragma once

#include "profile/profile.h"
#include "sampler/event.h"
#include "sampler/pacer.h"
#include "sampler/pipeline/locks/image_locks.h"
#include "symbolize/address_space.h"

struct made_stack {
    uint32_t stack;
    uint32_t task;  /* The name of the task that it is of, if that was asked for; or STRING_EMPTY. */
    uint32_t flaws; /* For advisor_count(). */
    bool is_truncated, has_unnamed, is_guessed;
    bool lacks_registers; /* With all registers, the unwinding might have been complete and certain. */
};

struct known_thread {
    uint32_t entry; /* Its index in the profile's threads, plus one; 0 until it has a sample. */
    pid_t inner_tid;
    uint64_t pthread;
    char kernel_name[PROC_NAME_SIZE];
    uint32_t name; /* A string of the profile. */
    uint64_t first_seen_ns, naming_due_ns;
    uint64_t seen_ns;       /* When a backend last looked at it, whether or not that made a sample. */
    uint64_t sampled_ns;    /* The time of its latest sample in the profile. */
    bool has_own_name;      /* Its runtime or the SDK named it, so the kernel's name is not used. */
    bool awaits_fork;       /* An event source saw it before the backend did, so an EVENT_FORK may yet come for it. */
    bool has_gone;          /* /proc did not list it at the last upkeep. */
    bool is_wanted;         /* --thread keeps it. */
    bool awaits_wake;       /* Its last sample found it asleep, and no wake has followed. */
    struct made_stack last; /* The stack of its last capture. Repeats use this and the next three. */
    ARRAY(struct known_lock *) holds;
    struct known_lock *waits_for;
    enum wait_kind wait_kind;
    uint32_t merged_sample; /* The index plus one of the sample that a repeat need only add its weight to, or 0. */
};

struct process_image {
    const struct host *host;
    pid_t pid;
    uint32_t name, cgroup;
    uint64_t program_ns; /* When the process began to run this program, or was first seen. */
    struct image_locks locks;
    struct address_space space;
    struct map threads; /* By tid. Where threads are merged, tid 0 stands for all of them. */
    struct runtime_instance runtime;
    runtime_thread_name_list thread_names;
    uint64_t thread_names_read_ns;
    struct pacer thread_names_pacer;
    uint64_t namers_read_ns; /* When the code namers of `space` were last refreshed. */
    bool has_checked_jit;
    bool has_qt_by_sdk; /* The Python SDK times its Qt events, so what uprobes see of those is left out. */
};

struct process_image *process_image_new(const struct host *host, pid_t pid, uint32_t name);
struct process_image *process_image_fork(const struct process_image *parent, pid_t pid);

/* A thread through which its memory can be read. */
static inline pid_t process_image_live_thread(const struct process_image *image)
{
    return image->host->proc_live_thread(image->pid);
}

/* Accepts NULL. */
void process_image_free(struct process_image *image);

/* Takes the file's descriptor out of `code`. */
struct mapping process_image_map(struct process_image *image, struct module_set *modules, struct mapped_code *code,
                                 uint64_t ts_ns);

/* Makes the code namers know of all the code that was generated up to `ts_ns`. */
void process_image_refresh_namers(struct process_image *image, uint64_t ts_ns);

struct known_thread *process_image_thread(struct process_image *image, pid_t tid);

/* process_image_thread() for an event source, which can be ahead of the backend. */
struct known_thread *process_image_meet_thread(struct process_image *image, pid_t tid);

/* The thread's index in the profile. This adds or renames the entry as needed. */
uint32_t process_image_thread_entry(struct process_image *image, struct profile *profile, pid_t tid);

/* Its threads get new entries from now on. */
void process_image_move(struct process_image *image, uint32_t cgroup);

void process_image_forget_thread(struct process_image *image, pid_t tid);

/* See sampler/upkeep.h. */
void process_image_forget_unused(struct process_image *image);
void process_image_renumber(struct process_image *image, struct copier *copier);
