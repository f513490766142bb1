/* The kernel's side of tracing: the BPF programs, and uprobes that run them in one process.
 * A probe lasts as long as its descriptor, so none outlives perfspy. */
#pragma once

#include <bpf/libbpf.h>
#include <pthread.h>

#include "sampler/perf_events.h"
#include "sampler/probes/x86_64.h"

struct uprobes {
    struct bpf_object *object;
    struct bpf_link *exit_link;
    int program_fd, ring_fd;
    bool has_multi; /* One descriptor can hold many probes. */
    ARRAY(pthread_t) closers;
};

/* Whether or not this fails, uprobes_close() releases what there is. */
MUST_CHECK struct error *uprobes_open(struct uprobes *uprobes);
void uprobes_close(struct uprobes *uprobes);

/* The process need not have mapped the file yet. Adds to `fds`, even if it then fails. */
MUST_CHECK struct error *uprobes_attach(const struct uprobes *uprobes, pid_t pid, const struct elf_file *file,
                                        const site_list *sites, uint32_t group, fd_list *fds);

/* Empties `fds`. The probes are gone in a moment, and for certain after uprobes_await_detached(). */
void uprobes_detach(struct uprobes *uprobes, fd_list *fds);
void uprobes_await_detached(struct uprobes *uprobes);

uint64_t uprobes_count_lost(const struct uprobes *uprobes);
