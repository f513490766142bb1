/* The buffers that we are reading, and what has been copied out of them for the pipeline. */
#pragma once

#include "sampler/sources/sdk/discovery.h"
#include "sampler/sources/sdk/wire_buffer.h"
#include "sampler/target/proc.h"

/* Whose events these are. */
struct origin {
    uint64_t id; /* Of the buffer, and never used again. */
    pid_t pid;
    char name[PROC_NAME_SIZE];
    bool has_own_pids;       /* It is in another PID namespace. */
    bool is_vouched_for;     /* Otherwise it counts only if the backend turns out to follow it. */
    int64_t clock_offset_ns; /* How far its clock is ahead of ours. */
    uint64_t announced_ns;   /* Or 0, if we went looking for it. */
};

enum haul_ending {
    HAUL_GOES_ON,
    HAUL_PAUSES, /* Events after `to_ns` were not recorded. */
    HAUL_IS_LAST
};

/* Records that were copied at one time. The first haul of a buffer comes at once, even if it is empty. */
struct haul {
    struct origin origin;
    wire_bytes bytes;
    uint64_t from_ns, to_ns; /* When the session began, and when they had been copied. */
    uint64_t lost_count;
    enum haul_ending ending;
};

typedef ARRAY(struct haul) haul_list;
typedef ARRAY(char *) note_list;

struct tap {
    struct origin origin;
    struct wire_buffer *buffer;
    struct liveness liveness;
    uint64_t session_ns; /* When it was switched on, or 0 while we have it switched off. */
    bool is_new;
};

/* Set `address` and `request`, and leave the rest zero. */
struct taps {
    const char *address;
    char *request;
    ARRAY(struct tap) open;
    uint64_t last_id;
    haul_list hauls;
    size_t backlog_size, max_backlog_size; /* The second is 0 until it is needed. */
    note_list notes;
};

/* Switches every buffer off, and gives its memory back. */
void taps_deinit(struct taps *taps);

bool taps_has(const struct taps *taps, uint64_t inode);

/* Takes over the buffer. If the program has switched it on for us, its events count from `earliest_ns`. */
void taps_add(struct taps *taps, struct wire_buffer *buffer, struct origin origin, uint64_t earliest_ns);
void taps_remove(struct taps *taps, uint64_t id);

/* Takes over `request`. */
void taps_set_request(struct taps *taps, char *request);

/* Copies what is new in the buffers of that process, or with 0 of all, and lets go of those whose program has ended. */
void taps_drain(struct taps *taps, pid_t pid);

void taps_switch_on(struct taps *taps);
void taps_switch_off(struct taps *taps);

void taps_add_note(struct taps *taps, const char *format, ...) __attribute__((format(printf, 2, 3)));
