/* Loads the embedded BPF programs, and is the user-space end of their maps. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"
#include "bpf/shared.h"

struct program {
    struct bpf_object *object;
    struct bpf_link *fork_link;
    int tick_fd, ring_fd, followed_fd;
};

/* `ring_size` is a power of two. Whether or not this fails, program_unload() releases what there is. */
MUST_CHECK struct error *program_load(struct program *program, const struct settings *settings, size_t ring_size);
void program_unload(struct program *program);

MUST_CHECK struct error *program_follow(struct program *program, pid_t pid);
void program_unfollow(struct program *program, pid_t pid);

struct state program_read_state(const struct program *program);
