/* Downloads debug files. The client library is loaded only when asked for, so perfspy runs without it. */
#pragma once

/* A descriptor of the debug file with this build id, given in hex; or -1. It may wait for the network. */
int debuginfod_fetch(const char *build_id);

/* What the user must do before a download can work, as a phrase that starts with a verb; or NULL. */
const char *debuginfod_missing_step(void);
