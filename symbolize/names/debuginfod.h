/* Downloads debug files. The client library is loaded only when asked for, so perfspy runs without it. */
#pragma once

#include <stdbool.h>

/* A descriptor of the debug file with this build id, given in hex; or -1. It may wait for the network, but
 * not while a blocked signal that asks us to end is pending. */
int debuginfod_fetch(const char *build_id);

/* For when such a signal has been read: ends any download within a second, and all later ones at once. */
void debuginfod_cancel(void);
bool debuginfod_was_cancelled(void);

/* What the user must do before a download can work, as a phrase that starts with a verb; or NULL. */
const char *debuginfod_missing_step(void);
