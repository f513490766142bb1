/* Cuts a window down to the time of its long holds or slow spans. In the whole of it they would be a sliver. */
#pragma once

#include "cmd/watch/triggers.h"

/* Returns a title that says what is left, for the caller to free. What is left is fit only for a flamegraph. */
char *culprits_isolate(struct profile *profile, const struct trigger_settings *settings, const struct trigger *worst);
