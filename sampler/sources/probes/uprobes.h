/* The kernel's side of tracing: the BPF programs, and uprobes that run them in one process.
 * A probe lasts as long as its descriptor, so none outlives perfspy. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"
#include "sampler/arch/function_exits.h"
#include "sampler/sources/probes/links.h"

struct uprobes {
    struct bpf_object *object;
    struct bpf_link *exit_link;
    int program_fd, ring_fd;
    bool has_multi; /* One descriptor can hold many probes. */
    struct links links;
};

/* Whether or not this fails, uprobes_close() releases what there is. */
MUST_CHECK struct error *uprobes_open(struct uprobes *uprobes);
void uprobes_close(struct uprobes *uprobes);

/* The process need not have mapped the file yet. Adds to `links`, even if it then fails. */
MUST_CHECK struct error *uprobes_attach(struct uprobes *uprobes, pid_t pid, const struct elf_file *file,
                                        const site_list *sites, uint32_t group, link_list *links);

uint64_t uprobes_count_lost(const struct uprobes *uprobes);
