/* The memory through which a program hands its events to perfspy. The C and Python SDKs write it, and perfspy reads it
 * as untrusted input. Programs keep the SDK that they were built with, so a released layout never changes.
 *
 * A buffer is a memfd of that name, sealed against shrinking: a header, and then the chunks. A process may have
 * several. A forked child leaves its parent's alone, and makes its own.
 *
 * perfspy finds a buffer among the process's mappings, and opens it by its descriptor. A program that knows a
 * recorder's address, from PERFSPY_WIRE_ADDRESS_VARIABLE or from its parent's header, does not wait for that: it sets
 * the address, a lease and a session itself, and sends the descriptor there in one datagram. If that cannot be sent at
 * once, it stays off. A recorder holds flock() on a description of its own while it reads, so there is one at a time.
 */
#ifndef PERFSPY_WIRE_H
#define PERFSPY_WIRE_H

#include <stdint.h>

#define PERFSPY_WIRE_NAME "perfspy-events"
#define PERFSPY_WIRE_MAGIC UINT64_C(0x3165726977797073)       /* "spywire1" */
#define PERFSPY_WIRE_ADDRESS_VARIABLE "PERFSPY_RECORDER"      /* An abstract Unix socket's name, without its NUL. */
#define PERFSPY_WIRE_REQUEST_VARIABLE "PERFSPY_TRACE_REQUEST" /* For a launched Python: the first `request`. */
#define PERFSPY_WIRE_LEASE_NS UINT64_C(5000000000)
#define PERFSPY_WIRE_QT_REQUEST "[qt]"
#define PERFSPY_WIRE_PYSIDE_REQUEST "[pyside]" /* Qt's events, but only if the binding is PySide. */
#define PERFSPY_WIRE_KERNEL_NAME "kernel"      /* The CATEGORY of a THREAD_NAME that any other overrides. */

enum {
    PERFSPY_WIRE_CHUNK_COUNT = 2048,
    PERFSPY_WIRE_CHUNK_SIZE = 32768,
    PERFSPY_WIRE_HEADER_SIZE = 65536,
    PERFSPY_WIRE_SIZE = PERFSPY_WIRE_HEADER_SIZE + PERFSPY_WIRE_CHUNK_COUNT * PERFSPY_WIRE_CHUNK_SIZE,
    PERFSPY_WIRE_MAX_RECORD_SIZE = 4096
};

/* A chunk's state. Writers take a free one and later close it. The recorder zeroes a closed one, and frees it. */
#define PERFSPY_WIRE_FREE UINT64_C(0)
#define PERFSPY_WIRE_OPEN(serial) ((uint64_t)(serial) << 1) /* Serials count from 1, as chunks are taken. */
#define PERFSPY_WIRE_CLOSED UINT64_C(1)                     /* Added to that. */

struct perfspy_wire_header {
    uint64_t magic;

    /* 0 while nobody records; this is the one thing that a span then looks at. Each recorder sets a new value, and
     * ignores records from before its time, so a writer may keep its open chunk from one session to the next. */
    uint64_t session;

    /* Renewed by the recorder. A writer that needs a chunk after this time sets `session` to 0: perfspy has died. */
    uint64_t lease_end_ns;

    uint64_t dropped;        /* Events that found no free chunk. It only grows. */
    uint64_t freed_chunks;   /* Raised by the recorder, so that a writer with no chunk knows when to look again. */
    uint64_t wake_signal;    /* If not 0, the program reads `request` when it gets this signal. */
    uint64_t request_serial; /* Raised after `request` has changed, and before `session` is set. */
    uint64_t owner;          /* If not 0, the program's pid. A child that merely inherited the buffer has another. */
    uint64_t reserved[8];
    char address[128];
    uint64_t states[PERFSPY_WIRE_CHUNK_COUNT];

    /* What to trace while the session lasts, a line each, and then a NUL: globs, or a request for Qt's events. */
    char request[32768];
};

/* A chunk is a run of records, and then zeros. A record is this, its fields, zeros up to a multiple of 8, and a
 * uint64_t time on CLOCK_MONOTONIC. It is there once neither its first 8 bytes nor its last are 0. A thread's records
 * are in order if the chunks are taken by serial. Threads may share a chunk. */
struct perfspy_wire_record {
    uint16_t type;
    uint16_t size; /* The whole record's size. */
    uint32_t tid;  /* In the program's own PID namespace. */
};

enum perfspy_wire_type {
    /* NAME, or it only pairs with its END. Spans nest within their TASK, or else their thread. */
    PERFSPY_WIRE_BEGIN = 1,
    PERFSPY_WIRE_END,        /* Ends the innermost span, if there is one. Its arguments join the span's. */
    PERFSPY_WIRE_INSTANT,    /* NAME */
    PERFSPY_WIRE_COUNTER,    /* NAME, VALUE */
    PERFSPY_WIRE_FLOW_START, /* NAME, FLOW; and so have the next two. */
    PERFSPY_WIRE_FLOW_STEP,
    PERFSPY_WIRE_FLOW_END,
    PERFSPY_WIRE_GAP, /* Records of this thread, or of any if `tid` is 0, were dropped: its open spans are void. */
    PERFSPY_WIRE_THREAD_NAME, /* NAME */
    PERFSPY_WIRE_NOTE,        /* NAME is a sentence for the user. */
    PERFSPY_WIRE_TRACED,      /* NAME is a line of the request that has matched something. */
    PERFSPY_WIRE_THREAD_EXIT  /* Its open spans last until now. */
};

/* Followed by its key and its value, with no NULs and no padding. Numbers are 8 bytes, in the machine's order. */
struct perfspy_wire_field {
    uint8_t tag; /* 0 ends the fields. Unknown ones are skipped, and so are unknown records. */
    uint8_t key_size;
    uint16_t value_size;
};

enum perfspy_wire_tag {
    PERFSPY_WIRE_FIELD_NAME = 1,
    PERFSPY_WIRE_FIELD_CATEGORY,
    PERFSPY_WIRE_FIELD_TASK,  /* uint64_t, not 0: a coroutine or the like, whose spans overlap others of its thread. */
    PERFSPY_WIRE_FIELD_FLOW,  /* uint64_t */
    PERFSPY_WIRE_FIELD_VALUE, /* double */
    PERFSPY_WIRE_FIELD_RESIDENT, /* int64_t bytes. A span that has it at both ends has recorded its growth. */
    PERFSPY_WIRE_FIELD_TEXT,     /* These three are arguments, and have keys. */
    PERFSPY_WIRE_FIELD_INTEGER,  /* int64_t */
    PERFSPY_WIRE_FIELD_REAL      /* double */
};

#endif
