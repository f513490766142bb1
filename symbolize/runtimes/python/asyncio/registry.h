/* Lists the tasks that asyncio knows of. They are in a WeakSet, and from 3.14 most are in rings: a doubly linked list
 * for each thread, and one for the interpreter. */
#pragma once

#include "symbolize/runtimes/python/asyncio/view.h"

/* All zeros is a registry that has not been read. */
struct task_registry {
    ARRAY(struct set_slot) slots;

    ARRAY(struct ring_page) pages;
    struct map page_positions; /* By address: the index plus one. */
    struct map known;          /* The tasks that are in `pages`. */
    address_list ring_tasks;   /* A task keeps its position, and leaves a 0 when it ends. */
    ARRAY(uint32_t) free_positions;
    ARRAY(uint32_t) due; /* The indices of the pages that are to be read. */
    ARRAY(uint8_t) bytes;
    uint64_t round;
};

/* Whether there seems to be any task. */
bool task_registry_is_in_use(struct asyncio_view *view);

/* Makes `tasks` hold the address of each, with zeros between them, and maybe some that have ended. Few positions change
 * from one call to the next. False if there are more than perfspy will follow. */
bool task_registry_list(struct task_registry *registry, struct asyncio_view *view, address_list *tasks);

void task_registry_deinit(struct task_registry *registry);
