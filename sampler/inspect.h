/* Looks at every thread of the target once, whether it runs, sleeps or is stopped. */
#pragma once

#include "profile/inspection.h"
#include "sampler/recorder.h"

/* It ignores the options of sampling, locks and tracing. Call inspection_deinit() even if this fails. SIGCHLD and
 * SIGTSTP must be blocked. */
MUST_CHECK struct error *inspect(const struct recorder_options *options, struct inspection *inspection);
