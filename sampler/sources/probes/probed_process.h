/* The probes of one process. They stay with it through an exec, and apply wherever it maps their files. */
#pragma once

#include "sampler/event.h"
#include "sampler/sources/probes/catalog.h"
#include "sampler/sources/probes/uprobes.h"

struct code_range {
    uint64_t start, end, load_bias;
    struct probed_file *file;
};

struct placed_probe {
    const struct probed_file *file;
    uint64_t elf_address;
    uint32_t group;
};

/* Set the first three, and leave the rest zero. */
struct probed_process {
    pid_t pid;
    struct uprobes *uprobes;
    struct inbox *inbox;
    ARRAY(struct probed_file *) files; /* Those that it has mapped, or is expected to. */
    ARRAY(struct code_range) ranges;   /* Later ones cover earlier ones. */
    struct map groups;
    ARRAY(struct placed_probe) placed;
    struct interner return_sites; /* Those that have been dealt with. */
    size_t function_count;
};

/* Neither of these places a probe. */
void probed_process_add_file(struct probed_process *process, struct probed_file *file);
void probed_process_map(struct probed_process *process, struct probed_file *file, const struct mapped_code *code);

/* Gives a new process its parent's files, and leaves out what has proved too costly there. */
void probed_process_inherit(struct probed_process *process, const struct probed_process *parent);

/* Places the probes that its files call for. Returns whether it began to trace any function. */
bool probed_process_place(struct probed_process *process);

/* Acts on one of the inbox's requests. */
void probed_process_adapt(struct probed_process *process, const struct hit *request);

/* A child gets its parent's breakpoints with its memory, and traps on them though nobody listens. This removes those.
 */
void probed_process_clear_children(struct probed_process *process);

/* Detaches its probes. */
void probed_process_free(struct probed_process *process);
