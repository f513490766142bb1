/* The CPU profile of the next so many seconds, by the convention of Go's net/http/pprof. */
#pragma once

#include "cmd/watch/server/routes.h"

#define GO_PROFILE_PATH "/debug/pprof/profile"

/* Blocks until that time has been sampled, the exchange is abandoned or the window is closed. */
void go_profile_answer(struct exchange *exchange);

/* For any reply: `go tool pprof` shows the text of a refusal only if it is marked. */
void go_profile_mark_refusal(struct exchange *exchange);
