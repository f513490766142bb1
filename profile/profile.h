/* The data model: everything that a recording found, with nothing left that points into the target.
 * Strings, frames and stacks are interned, so equal ids mean equal things. Strings are untrusted bytes. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/interner.h"
#include "base/map.h"
#include "profile/events.h"
#include "profile/heap_log.h"
#include "profile/language.h"
#include "profile/lock_kind.h"
#include "profile/mode.h"
#include "profile/wakes.h"

#define STRING_EMPTY 0U
#define STACK_EMPTY 0U
#define LOCK_NONE 0U
#define LOCK_SET_EMPTY 0U

/* Frames that stand for what could not be found out. */
#define FRAME_NAME_TRUNCATED "[truncated]"
#define FRAME_NAME_UNKNOWN "[unknown]"

enum frame_kind {
    FRAME_PROGRAM,     /* Native code in the executable. */
    FRAME_LIBRARY,     /* Native code in a shared library or the vDSO. */
    FRAME_JIT,         /* Generated code, named by a perf map or a jitdump file. */
    FRAME_KERNEL,      /* The name has no "_[k]": views add it. */
    FRAME_MARKER,      /* Added by perfspy. The name has its square brackets. */
    FRAME_INTERPRETED, /* Read from an interpreter. The name is the qualified one. */
    FRAME_IMPORTED,    /* From a format that does not tell its kind. The name is shown as it is. */
    FRAME_KIND_COUNT
};

/* One line of one function. It is interned by its bytes, so it has no padding. */
struct frame {
    uint32_t name;
    uint32_t module;        /* The path of the binary, or STRING_EMPTY. */
    uint32_t file;          /* The source file, or STRING_EMPTY. */
    uint32_t line;          /* The line that was running or calling, or 0. */
    uint32_t function_line; /* Where the function starts, or 0. */
    uint8_t kind;           /* enum frame_kind: where the code is. */
    uint8_t language;       /* enum language */
    uint16_t is_inlined;
    /* By which a native frame with no name can get one later: its ELF address, and the binary's build id if it has one.
     * In generated code that was named late, `address` is only a serial number. Otherwise both are 0. */
    uint32_t address, build_id;
};

/* A node of the prefix tree. A stack is the id of its leaf, which is greater than the id of its caller. */
struct stack_node {
    uint32_t caller;
    uint32_t frame;
};

struct thread {
    int32_t pid, tid;      /* In perfspy's PID namespace. The tid is 0 where a process's threads were merged. */
    uint32_t name;         /* The last name that it had. */
    uint32_t process_name; /* A process that execs gets new thread entries, with its new name. */
    uint32_t cgroup; /* Its path, in a recording of a cgroup or the system. A process that moves gets new entries. */
};

/* Which samples a profile keeps. */
enum lock_role {
    LOCK_ROLE_ANY,
    LOCK_ROLE_HOLDER,
    LOCK_ROLE_WAITER
};

enum thread_state {
    THREAD_RUNNING,
    THREAD_RUNNABLE, /* Waiting for a CPU. */
    THREAD_SLEEPING,
    THREAD_DISK, /* In an uninterruptible sleep, which is mostly for storage. */
    THREAD_STOPPED,
    THREAD_STATE_COUNT
};

/* Merged by its bytes, so it has no padding. */
struct sample {
    uint64_t ts_ns; /* 0 in a profile without a timeline. */
    double weight;  /* In the profile's unit. Whole in a recording; more than 1 where one capture stands for several. */
    uint32_t thread;
    uint32_t stack;
    uint32_t lock;           /* In a profile of holders or waiters, the lock held or waited for; or LOCK_NONE. */
    uint32_t waits_for : 24; /* The lock that the thread is blocked on, or LOCK_NONE. */
    uint32_t state : 8;      /* enum thread_state */
    uint32_t held;           /* The set of tracked locks that the thread holds, where every sample is kept. */
    /* These two are 0 unless it was recorded with a timeline on the wall clock. */
    uint16_t tick;      /* The same in all the samples of one sweep, and different in the sweeps around it. */
    uint16_t wait_kind; /* enum wait_kind */
    uint32_t task;      /* With a timeline: the name of its asyncio task or greenlet, or STRING_EMPTY. */
    /* 1 for a task that no thread was running. It is then no part of the time of `thread`, which has its loop. */
    uint32_t is_suspended;
};

/* A set of locks is the id of its last node, which is greater than the id of the rest. */
struct lock_set_node {
    uint32_t rest;
    uint32_t lock;
};

/* A lock of one process. */
struct profile_lock {
    uint32_t name;
    int32_t pid;
    bool is_watched;     /* Its holders were looked for. Otherwise it was only seen being waited for. */
    bool is_unsure;      /* It may not be a lock at all: show it only if it was held or waited for. */
    bool has_releasers;  /* Some of its holders are known as its next releaser, and so only while a thread waited. */
    uint64_t watched_ns; /* For how long its holders were looked for. */
    uint64_t held_ns;    /* Estimated from samples, as `waited_ns` is. */
    uint64_t waited_ns;  /* By all threads together. */
    enum lock_kind kind;
};

struct waiter {
    uint32_t thread;
    uint64_t waited_ns; /* During this hold. */
};

/* One long, unbroken hold of a lock. */
struct hold {
    uint64_t ts_ns, duration_ns;
    uint64_t error_ns; /* The true duration is within this of `duration_ns`. */
    uint32_t lock, thread;
    uint32_t stack;                      /* The holder's commonest stack, or STACK_EMPTY. */
    uint32_t first_waiter, waiter_count; /* A range of the profile's waiters, longest wait first. */
    uint32_t successor;  /* The waiting thread that its release is taken to have woken, plus one; or 0. */
    bool began_earlier;  /* It was held when we first looked, so it was longer than this. */
    bool is_open;        /* It had not ended when we last looked. */
    bool is_by_releaser; /* The holder is whoever next woke a waiter. If that is not known, the thread's tid is 0. */
    bool is_provisional; /* In a sum of segments: one of the last segment's `open_holds`, which the next replaces. */
    /* For an event loop's hold: the name of the task that kept the loop, or STRING_EMPTY; and the thread's commonest
     * enum thread_state plus one, or 0. */
    uint32_t task, state;
};

/* Counts of what went wrong in sampling. */
enum tally {
    TALLY_LOST,            /* Samples that were due, and are not in the profile. */
    TALLY_TRUNCATED,       /* Samples whose stack does not reach its root. */
    TALLY_UNNAMED,         /* Samples with a frame that has no name. */
    TALLY_LATE_TICKS,      /* Sampling instants that we missed by more than a period. */
    TALLY_RESTARTED_CALLS, /* System calls that a ptrace stop interrupted and we restarted. */
    TALLY_GUESSED,         /* Samples whose stack was found in part by searching it. */
    TALLY_COUNT
};

struct profile {
    struct interner strings;
    struct interner frames;
    ARRAY(struct stack_node) stacks; /* Entry STACK_EMPTY is the root, and has no frame. */
    ARRAY(struct thread) threads;
    ARRAY(struct sample) samples;     /* With a timeline, each thread's are in time order. */
    ARRAY(struct profile_lock) locks; /* Entry LOCK_NONE is not a lock. */
    ARRAY(struct hold) holds;         /* Those that have ended, in that order; at the end, the open ones too. */
    ARRAY(struct waiter) waiters;
    ARRAY(struct wake) wakes;         /* In any order. */
    ARRAY(struct program_span) spans; /* Spans, flows and counters are in any order. */
    ARRAY(struct flow_point) flows;
    ARRAY(struct counter_value) counters;
    ARRAY(struct argument) arguments;
    struct heap_log heap;
    ARRAY(struct lock_set_node) lock_sets; /* Entry LOCK_SET_EMPTY has no lock. */
    bool has_timeline;                     /* Otherwise samples that differ only in time are merged as they come. */

    uint32_t command; /* The target's command line. */
    uint32_t title;   /* What the user called the recording, or STRING_EMPTY. */
    uint32_t backend; /* "ebpf" or "ptrace" */
    enum mode mode;
    enum lock_role lock_role;
    uint32_t rate_hz;       /* 0 in an import that does not say. */
    uint32_t unit;          /* What weights count: "samples", or in an import perhaps "cycles", "bytes" or "ns". */
    double ns_per_weight;   /* The time that a weight of 1 stands for, or 0 if weights are not time. */
    uint32_t host;          /* The recording machine's name and kernel. */
    uint32_t options;       /* perfspy's own command line. */
    uint64_t wall_start_ns; /* `start_ns` on CLOCK_REALTIME, or 0. */
    bool has_wakes;         /* They were looked for, which takes eBPF. */
    bool has_process_roots; /* Its views always get a root frame for each process. */
    bool merges_programs;   /* Unless they are told otherwise, they get one for each program instead. */
    uint64_t start_ns, duration_ns;
    uint64_t target_cpu_ns; /* What the kernel charged the target meanwhile, or 0 if that is not known. */
    /* By how much resident memory had changed at the end, and at its highest. Files keep only the counter. */
    int64_t net_growth_bytes, peak_growth_bytes;
    uint64_t tallies[TALLY_COUNT]; /* Those that count samples are in the unit of the weights. */
    uint64_t lost_events;          /* Spans and the like that were dropped. */
    ARRAY(uint32_t) notes;         /* Things that the user should be told, each a sentence or two. */

    /* For cutting a recording into segments. Files keep none of them. */
    ARRAY(struct hold) open_holds; /* The long holds that go on at the end of the segment. */
    struct map passing_notes;      /* The notes that will not apply to the next segment. */
    struct map thread_marks;       /* By thread: a number that tells it from others that have had its tid. */

    struct map stack_ids, lock_set_ids;
    struct interner merged_samples;
};

void profile_init(struct profile *profile, bool has_timeline);
void profile_deinit(struct profile *profile);

/* NULL counts as the empty string. */
uint32_t profile_add_string(struct profile *profile, const char *text);
uint32_t profile_add_frame(struct profile *profile, const struct frame *frame);
uint32_t profile_add_marker(struct profile *profile, const char *name);

/* The stack in which `caller`, which may be STACK_EMPTY, calls `frame`. */
uint32_t profile_add_stack(struct profile *profile, uint32_t caller, uint32_t frame);

uint32_t profile_add_lock_set(struct profile *profile, uint32_t rest, uint32_t lock);

/* Always makes a new entry, because the kernel reuses tids. */
uint32_t profile_add_thread(struct profile *profile, const struct thread *thread);

/* Returns the sample's index. Without a timeline, it loses its time, tick and task, and samples that then
 * differ only in weight share one. */
uint32_t profile_add_sample(struct profile *profile, const struct sample *sample);

/* Removes the samples and returns them, so that they can be changed and added again. The caller frees them. */
struct sample *profile_take_samples(struct profile *profile, size_t *count);

/* A note that is there already is not added again. */
void profile_add_note(struct profile *profile, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds a note about something that happened once, which later segments of the recording do not repeat. */
void profile_add_passing_note(struct profile *profile, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The memory that it takes, in bytes, roughly. */
size_t profile_size(const struct profile *profile);

/* "running", "runnable", "sleeping", "disk" or "stopped" */
const char *thread_state_name(enum thread_state state);

/* Which threads a profile of that role has, such as "only lock holders". */
const char *lock_role_threads(enum lock_role role);

/* Whether it has spans, flows or counters. */
bool profile_has_events(const struct profile *profile);

/* Whether any of its threads has an id or a name. Many formats have neither. */
bool profile_tells_threads(const struct profile *profile);

double profile_total_weight(const struct profile *profile);

/* All that was sampled, which the tallies are parts of. Of a heap, that is more than is live. */
static inline double profile_sampled_weight(const struct profile *profile)
{
    return profile->heap.changes.count ? profile->heap.allocated_bytes : profile_total_weight(profile);
}

/* The unit of the tallies. */
static inline const char *profile_tally_unit(const struct profile *profile)
{
    return mode_weighs_bytes(profile->mode) ? "bytes" : "samples";
}

static inline const char *profile_string(const struct profile *profile, uint32_t id)
{
    return interner_get(&profile->strings, id);
}

static inline const struct frame *profile_frame(const struct profile *profile, uint32_t id)
{
    return interner_get(&profile->frames, id);
}

static inline bool profile_lock_is_loop(const struct profile *profile, size_t lock)
{
    return lock_kind_is_loop(profile->locks.items[lock].kind);
}

static inline bool profile_lock_is_global(const struct profile *profile, size_t lock)
{
    return lock_kind_is_global(profile->locks.items[lock].kind);
}

/* The innermost frame of a stack, which must not be STACK_EMPTY. */
static inline const struct frame *profile_leaf(const struct profile *profile, size_t stack)
{
    return profile_frame(profile, profile->stacks.items[stack].frame);
}

static inline const char *profile_frame_name(const struct profile *profile, const struct frame *frame)
{
    return frame->name == STRING_EMPTY ? FRAME_NAME_UNKNOWN : profile_string(profile, frame->name);
}

static inline const char *profile_lock_name(const struct profile *profile, size_t lock)
{
    return profile_string(profile, profile->locks.items[lock].name);
}

static inline const char *profile_unit(const struct profile *profile)
{
    return profile_string(profile, profile->unit);
}

static inline bool profile_counts_time(const struct profile *profile)
{
    return profile->ns_per_weight > 0;
}

/* Whether the weights of the two profiles can be converted to one unit. */
bool profile_units_agree(const struct profile *a, const struct profile *b);
