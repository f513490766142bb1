/* Reads one greenlet and its frames while the process runs on. */
#pragma once

#include "sampler/runtimes/python/greenlets/library.h"

enum greenlet_state {
    GREENLET_ABSENT, /* It has not started, or has ended, or that is no greenlet's address. */
    GREENLET_SUSPENDED,
    GREENLET_RUNNING,
    GREENLET_SWITCHING,
};

struct greenlet {
    enum greenlet_state state;
    uint64_t body, object;
    struct greenlet_thread thread;
    uint64_t top_frame; /* While it is suspended: its innermost frame, or 0 if it has none in Python. */
};

struct greenlet_frame {
    uint64_t code, instruction;
    uint32_t bytecode_copy;
};

typedef ARRAY(struct greenlet_frame) greenlet_frame_list;

enum greenlet_walk {
    GREENLET_WALK_WHOLE,
    GREENLET_WALK_CUT, /* Only the innermost frames were kept. */
    GREENLET_WALK_FAILED,
};

struct greenlet greenlet_at(const struct greenlet_library *library, struct python_reader *reader, uint64_t body);

/* The same, by its Python object. */
struct greenlet greenlet_of(const struct greenlet_library *library, struct python_reader *reader, uint64_t object);

/* Appends its frames, leaf first, until the list is full. Those of a running one are its thread's, which change. */
enum greenlet_walk greenlet_read_frames(struct python_reader *reader, const struct greenlet *greenlet,
                                        greenlet_frame_list *frames);

/* The code of its outermost frame, or 0. */
uint64_t greenlet_root_code(struct python_reader *reader, const struct greenlet *greenlet);

/* The name that the program gave it, or else its class and address, as repr() has them. The caller frees it. */
char *greenlet_name(struct python_reader *reader, const struct greenlet *greenlet);

static inline bool greenlet_is_main(const struct greenlet *greenlet)
{
    return greenlet->body == greenlet->thread.main_body;
}
