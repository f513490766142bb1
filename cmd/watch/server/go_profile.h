/* The CPU profile of the next so many seconds, and the heap, by the convention of Go's net/http/pprof. */
#pragma once

#include "cmd/watch/server/routes.h"

#define GO_PROFILE_PATH "/debug/pprof/profile"
#define GO_HEAP_PATH "/debug/pprof/heap"

/* Blocks until that time has been sampled, the exchange is abandoned or the window is closed. */
void go_profile_answer(struct exchange *exchange);

/* The heap now. With `seconds`, it blocks likewise, for what is allocated in that time. */
void go_heap_answer(struct exchange *exchange);

/* For any reply: `go tool pprof` shows the text of a refusal only if it is marked. */
void go_profile_mark_refusal(struct exchange *exchange);
