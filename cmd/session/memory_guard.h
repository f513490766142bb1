/* Ends a recording while there is still the memory to write it, and says so if memory runs out all the same. */
#pragma once

#include "cmd/session/recording_settings.h"

OPTION_TABLE(memory_options, struct sampling_settings);

/* From here on, a failed allocation that cannot be made good ends perfspy with a message and status 1. */
void memory_guard_install(void);

struct memory_guard {
    size_t max_bytes;
    size_t checked_bytes; /* The profile's size when the free memory was last looked up. */
    uint64_t checked_ns;
};

/* Sets memory aside for an allocation that fails between two checks. `max_bytes` bounds a profile that has a timeline;
 * 0 is the default. There is one guard at a time. */
void memory_guard_init(struct memory_guard *guard, size_t max_bytes);

/* Fails, with the cause, once the profile must stop growing. It is cheap enough to call after every batch. */
MUST_CHECK struct error *memory_guard_check(struct memory_guard *guard, const struct profile *profile);

/* Gives back what was set aside. */
void memory_guard_release(void);
