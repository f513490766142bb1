/* A hardware watchpoint that fires once, when a holder lets go. Until it has, the hold is unbroken; when it does, the
 * end is exact. One hit costs the target about 12 us, and the kernel then switches the watchpoint off, however hot the
 * lock is. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct release_watches;
struct release_watch;

/* NULL if this machine has no watchpoints for us. Closing accepts NULL. */
struct release_watches *release_watches_open(void);
void release_watches_close(struct release_watches *watches);

/* Watches for that thread's next write to the int at that address. NULL if there is no watchpoint or no budget left. */
struct release_watch *release_watch_arm(struct release_watches *watches, pid_t tid, uint64_t runtime_address);

/* When the watchpoint fired, or 0. A hit is returned only once. */
uint64_t release_watch_take_hit(struct release_watch *watch);

/* Accepts NULL. */
void release_watch_close(struct release_watch *watch);
