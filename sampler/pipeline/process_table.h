/* The recorded processes, as of the last event that the pipeline has handled. */
#pragma once

#include "sampler/options.h"
#include "sampler/pipeline/process_image.h"
#include "sampler/upkeep.h"

struct process_table {
    struct map images; /* By pid. */
    struct profile *profile;
    const struct thread_options *threads;
    const struct host *host;
};

/* Has dead threads forgotten, mapped modules kept, and ids renumbered. The table must not move afterwards. */
void process_table_register(struct process_table *table, upkeep *clients);

/* NULL if the process is not known. */
static inline struct process_image *process_table_find(const struct process_table *table, pid_t pid)
{
    return map_get_pointer(&table->images, (uint64_t)pid);
}
