/* The SDK buffers that we have attached to, and what has been copied out of them for the pipeline. */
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
    bool is_known_target;    /* Otherwise it counts only if the backend turns out to follow it. */
    int64_t clock_offset_ns; /* How far its clock is ahead of ours. */
    uint64_t announced_ns;   /* Or 0, if we went looking for it. */
};

enum batch_ending {
    BATCH_GOES_ON,
    BATCH_PAUSES, /* Events after `to_ns` were not recorded. */
    BATCH_IS_LAST
};

/* Records that were copied at one time. The first batch of a buffer comes at once, even if it is empty. */
struct batch {
    struct origin origin;
    wire_bytes bytes;
    uint64_t from_ns, to_ns; /* When recording began, and when the records had been copied. */
    uint64_t lost_count;
    enum batch_ending ending;
};

typedef ARRAY(struct batch) batch_list;
typedef ARRAY(char *) note_list;

struct attachment {
    struct origin origin;
    struct wire_buffer *buffer;
    struct liveness liveness;
    uint64_t session_ns; /* When it was switched on, or 0 while we have it switched off. */
    bool is_new;
};

/* Set `address` and `request`, and leave the rest zero. */
struct attachments {
    const char *address;
    char *request;
    ARRAY(struct attachment) open;
    uint64_t last_id;
    batch_list batches;
    size_t backlog_size, max_backlog_size; /* The second is 0 until it is needed. */
    note_list notes;
};

/* Switches every buffer off, and gives its memory back. */
void attachments_deinit(struct attachments *attachments);

bool attachments_has(const struct attachments *attachments, uint64_t inode);

/* Takes over the buffer. If the program has switched it on for us, its events count from `earliest_ns`. */
void attachments_add(struct attachments *attachments, struct wire_buffer *buffer, struct origin origin,
                     uint64_t earliest_ns);
void attachments_remove(struct attachments *attachments, uint64_t id);

/* Takes over `request`. */
void attachments_set_request(struct attachments *attachments, char *request);

/* Copies what is new in the buffers of that process, or with 0 of all, and lets go of those whose program has ended. */
void attachments_drain(struct attachments *attachments, pid_t pid);

void attachments_switch_on(struct attachments *attachments);
void attachments_switch_off(struct attachments *attachments);

void attachments_add_note(struct attachments *attachments, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
