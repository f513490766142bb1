/* Tells what made a wake, and how, from the names of the kernel functions that it came through. The thread that was
 * running is the waker only if they lead back to its own entry into the kernel: in an interrupt it is a bystander. */
#pragma once

#include "base/map.h"
#include "sampler/event.h"

/* Set the first two, and leave the rest zero. */
struct wake_sources {
    /* Writes the name of the kernel function at that address, or leaves it empty. */
    void (*name_address)(void *context, uint64_t address, char name[KERNEL_NAME_SIZE]);
    void *context;
    struct map clues; /* By return address. */
};

void wake_sources_deinit(struct wake_sources *sources);

/* False if the record's frames do not tell. */
bool wake_sources_explain(struct wake_sources *sources, const struct wake_record *record, struct wake_report *report);
