/* What perfspy adds to a trace beyond what the program said, by which it also reads its own traces back. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "profile/profile.h"

/* Linux gives out no pid or tid as large as this. */
#define TRACE_FIRST_MADE_UP_ID (1 << 22)

#define TRACE_EXPORTER "perfspy@"

/* Of the slices that hold a flow's point, of memory growth, and of the count of lost events. */
#define TRACE_OWN_CATEGORY "perfspy"
#define TRACE_KEY_GROWTH "bytes"
#define TRACE_KEY_LOST "lost_events"

/* Arguments of a span. */
#define TRACE_KEY_MEMORY "memory_bytes"
#define TRACE_KEY_OPEN "unfinished"
#define TRACE_KEY_TASK "async_task"
#define TRACE_KEY_TID "real_tid"

/* In a Chrome trace, arguments of a track's name, beside TRACE_KEY_TID. */
#define TRACE_KEY_ROLE "perfspy_track"
#define TRACE_KEY_THREAD "real_name"
#define TRACE_ROLE_SPANS "spans"
#define TRACE_ROLE_STACKS "stacks"

/* A counter's `args` are its series, so its own arguments go beside them. Tracy shows a series in "_bytes" as memory.
 */
#define TRACE_KEY_COUNTER_ARGUMENTS "labels"
#define TRACE_RESIDENT_SERIES "resident_bytes"

/* Whether it is one of the span's arguments above, with any "_" after it. A program's key like that gets one more. */
static inline bool trace_key_is_reserved(const char *key)
{
    static const char *const keys[] = {TRACE_KEY_MEMORY, TRACE_KEY_OPEN, TRACE_KEY_TASK, TRACE_KEY_TID, NULL};
    for (const char *const *reserved = keys; *reserved; reserved++) {
        size_t length = strlen(*reserved);
        if (strncmp(key, *reserved, length) == 0 && !key[length + strspn(key + length, "_")])
            return true;
    }
    return false;
}

static inline const char *trace_mode_name(enum mode mode)
{
    return (const char *const[]){"cpu", "wall", "off-cpu", "memory"}[mode];
}
