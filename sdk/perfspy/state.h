/* Part of perfspy.h: its variables. They are weak, so all of a program's files share one of each, and so do the shared
 * libraries that can see each other's symbols. If their layout changes, so must their names. */
#ifndef PERFSPY_STATE_H
#define PERFSPY_STATE_H

#include <pthread.h>

#include "system.h"

struct perfspy_process {
    struct perfspy_wire_header *header; /* Or NULL. Its address never changes. */
    uint64_t last_serial;
    uint64_t inode; /* The buffer's inode, to tell whether `fd` is still ours. */
    const char *opener;
    pthread_key_t thread_key;
    int fd;
};

struct perfspy_thread {
    char *next, *end;  /* What is left of its chunk. */
    uint64_t *state;   /* That chunk's state in the header, or NULL. */
    uint64_t session;  /* The session of its last event. */
    uint64_t measured; /* A bit for each open span, innermost lowest: whether it records memory. */
    uint64_t refused;  /* The header's `freed_chunks`, plus one, if it last found no chunk; or 0. */
    uint32_t tid;
    int is_writing;
};

/* The perfspy that this program has started. */
struct perfspy_recorder {
    uint64_t start_ticks; /* With the pid, it identifies the process. */
    int pid;              /* Or 0. */
    int is_busy;
    char folder[256]; /* The recording's temporary folder, or empty. */
    char message[1024];
};

#define PERFSPY_SHARED __attribute__((weak, visibility("default")))
#define PERFSPY_PER_MODULE __attribute__((weak, visibility("hidden")))

#ifdef __cplusplus
extern "C" {
#endif
extern PERFSPY_SHARED const uint64_t *perfspy_v1_session;
extern PERFSPY_SHARED struct perfspy_process perfspy_v1_process;
extern PERFSPY_SHARED __thread struct perfspy_thread perfspy_v1_thread;
extern PERFSPY_SHARED struct perfspy_recorder perfspy_v1_recorder;
extern PERFSPY_PER_MODULE char perfspy_v1_module;

/* NOLINTBEGIN(misc-definitions-in-headers) */
struct perfspy_process perfspy_v1_process;
__thread struct perfspy_thread perfspy_v1_thread;
struct perfspy_recorder perfspy_v1_recorder;
char perfspy_v1_module; /* Its address stands for this executable or library. */

/* Until there is a header, it points at something that is 0. */
const uint64_t *perfspy_v1_session = &perfspy_v1_process.last_serial;
/* NOLINTEND(misc-definitions-in-headers) */
#ifdef __cplusplus
}
#endif

#define PERFSPY_IS_ON() __builtin_expect(__atomic_load_n(perfspy_v1_session, __ATOMIC_RELAXED) != 0, 0)

#endif
