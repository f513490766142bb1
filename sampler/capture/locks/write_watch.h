/* Follows who holds a lock that records no owner, by a hardware watchpoint on every write to its word.
 * Each write costs the target about 12 us. The kernel switches the watchpoint off after a set number of them, and we
 * allow it more only while the lock stays within its budget. */
#pragma once

#include "sampler/event.h"

struct write_watch;

/* Starts the watch if `*slot` is NULL. Appends an EVENT_LOCK_CHANGE for each change of hands since the last call, and
 * a last one if it has to give up. */
void write_watch_update(struct write_watch **slot, const struct lock *lock, pid_t pid, pid_t reader_tid,
                        event_list *events);

/* Accepts NULL. */
void write_watch_close(struct write_watch *watch);
