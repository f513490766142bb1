/* One buffer of sdk/perfspy/wire.h, mapped. The program can change any byte of it at any time. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/array.h"
#include "perfspy/wire.h"

#define WIRE_BUFFER_PATH "/memfd:" PERFSPY_WIRE_NAME " (deleted)" /* As /proc shows it. */

typedef ARRAY(char) wire_bytes;

struct wire_buffer {
    struct perfspy_wire_header *header;
    uint64_t inode;
    uint64_t counted_drops;
    uint64_t held_back; /* Where the record ends that the last drain left for this one. */
    struct {
        uint64_t serial;
        uint32_t offset;
    } cursors[PERFSPY_WIRE_CHUNK_COUNT];
};

enum wire_refusal {
    WIRE_ACCEPTED,
    WIRE_UNFINISHED, /* It has no header yet. */
    WIRE_UNSUPPORTED,
    WIRE_TAKEN /* By another recorder. */
};

/* Whether a link in /proc leads to something with a buffer's name. */
bool wire_buffer_is_named(int folder_fd, const char *link);

/* `path_fd` may be an O_PATH descriptor. The buffer is ours alone until it is closed. */
enum wire_refusal wire_buffer_open(int path_fd, struct wire_buffer **buffer);
void wire_buffer_close(struct wire_buffer *buffer);

/* Whether the program has begun a session with the recorder at `address` by itself. */
bool wire_buffer_is_addressed_to(const struct wire_buffer *buffer, const char *address);

bool wire_buffer_has_address(const struct wire_buffer *buffer, const char *address);
bool wire_buffer_is_on(const struct wire_buffer *buffer);

/* These two take the time on the program's clock. */
void wire_buffer_renew(struct wire_buffer *buffer, uint64_t now_ns);
void wire_buffer_switch_on(struct wire_buffer *buffer, const char *address, uint64_t now_ns);
void wire_buffer_switch_off(struct wire_buffer *buffer);

/* Returns the signal that makes the program read it, or 0. */
int wire_buffer_set_request(struct wire_buffer *buffer, const char *request);

/* Appends the records that are new, with each thread's in order, and returns how many were lost since the last call.
 * A chunk that is damaged ends with a PERFSPY_WIRE_GAP. Once `bytes` has `enough`, newer chunks stay in the buffer. */
uint64_t wire_buffer_drain(struct wire_buffer *buffer, bool is_last, size_t enough, wire_bytes *bytes);

/* Gives the memory of the free chunks back to the kernel. */
void wire_buffer_trim(struct wire_buffer *buffer);
