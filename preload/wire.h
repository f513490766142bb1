/* What perfspy and its heap library tell each other. It all lies in the target's private memory, which perfspy reads
 * and writes through /proc/PID/mem. So only a user who could trace the process can wake the library, and the library
 * keeps no descriptor, thread or file. */
#pragma once

#include <stdint.h>

#include "bpf/runtimes/settings.h"
#include "symbolize/arch/constants.h"

#define HEAP_LIBRARY_NAME "libperfspy-heap.so"
#define HEAP_MAGIC "perfspy heap\x7f\x01\x02"

/* Its value is an invitation: the name of perfspy's abstract socket, a slash and a secret. A process connects there as
 * it starts, forks or ends, and goes on when perfspy hangs up. Nothing is sent. */
#define HEAP_INVITATION_VARIABLE "PERFSPY_HEAP"

enum {
    HEAP_WIRE_VERSION = 1,
    HEAP_INVITATION_SIZE = 80,
    HEAP_RING_SIZE = 4 << 20,
    HEAP_NAME_SIZE = 16,
};

/* perfspy finds this by its magic, in the library's data. Unlike the rest, a fork keeps it. */
struct heap_descriptor {
    char magic[16];
    uint32_t version, shared_size;
    uint64_t shared;            /* The address of the struct heap_shared; 0 until the library has started. */
    uint32_t has_own_allocator; /* The program's calls of malloc() do not come to the library. */
    uint32_t has_runtime;       /* It has an interpreter, whose frames the library cannot read without settings. */

    /* perfspy writes these. */
    uint32_t follows_children;
    char invitation[HEAP_INVITATION_SIZE];
};

struct heap_orders {
    uint64_t period_ns;   /* The least time between samples, in the long run. */
    uint64_t stack_start; /* The main thread's first stack pointer. */
    uint32_t is_paused;   /* Frees are still reported. */
    uint32_t wants_native;
};

struct heap_status {
    uint64_t session; /* The one that the rest is of. */
    uint64_t head;    /* How many bytes have been put in the ring. */
    uint64_t lost_bytes;
};

/* All zeros is dormant, as in a new process or after a fork. */
struct heap_shared {
    /* perfspy writes these. It writes the session after the orders, and the runtime's id after its settings. */
    uint64_t session; /* Any new number begins a recording, and 0 ends it. */
    uint64_t tail;    /* How many bytes have been taken out of the ring. */
    struct heap_orders orders;
    struct runtime_settings runtime;

    struct heap_status status;
    uint8_t ring[HEAP_RING_SIZE];
};

enum heap_record_type {
    HEAP_RECORD_SAMPLE,
    HEAP_RECORD_FREE,
    HEAP_RECORD_CODE,
    HEAP_RECORD_END, /* The program has begun to exit. It is the last. */
};

struct heap_record {
    uint32_t type;
    uint32_t size; /* With this header, and all that follows it. */
    uint64_t ts_ns;
};

/* The items follow, and then the stack, from the stack pointer up. */
struct heap_sample_record {
    struct heap_record header;
    uint32_t key; /* Tells it from the other live blocks. */
    uint32_t inner_tid;
    uint64_t block_size;
    uint64_t weight; /* How many bytes it stands for. */
    uint64_t pthread, stack_top;
    uint64_t registers[REGISTER_COUNT], known_registers;
    char name[HEAP_NAME_SIZE];
    struct runtime_result runtime;
    uint64_t item_count;
};

struct heap_free_record {
    struct heap_record header;
    uint32_t key;
    uint32_t pages; /* Of HEAP_PAGE_SIZE, if a mapping was released; or 0 for the whole block. */
};

#define HEAP_PAGE_SIZE 4096

/* The parts follow. */
struct heap_code_record {
    struct heap_record header;
    struct runtime_code code;
};
