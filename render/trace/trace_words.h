/* The names and ids that perfspy adds to a trace. The readers use them to recognise perfspy's own traces. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "profile/profile.h"

/* Linux gives out no pid or tid as large as this. */
#define TRACE_FIRST_MADE_UP_ID (1 << 22)

#define TRACE_EXPORTER "perfspy@"

/* The category of the events that perfspy adds (for a flow's point, memory growth and losses), and their arguments. */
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

/* A counter's `args` are its series, so its arguments need another key. Tracy shows a "_bytes" series as memory. */
#define TRACE_KEY_COUNTER_ARGUMENTS "labels"
#define TRACE_RESIDENT_SERIES "resident_bytes"

/* Whether the key is one of a span's arguments above, with any number of "_" after it. The writer adds one more "_" to
 * such a key of the program's, so that the two cannot clash. */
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
