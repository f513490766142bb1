/* The parts of a line about one step of a chain. The caller frees each `char *`. */
#pragma once

#include "render/report/why/findings.h"

/* As words_for_thread(), for one of the profile's threads. */
char *step_words_thread(const struct profile *profile, uint32_t id, int32_t home_pid);

/* What the step waits on, such as "on a pipe, ". */
char *step_words_object(const struct profile *profile, const struct chain_step *step);

/* Such as "running in compress" or "which waited in call_child". */
char *step_words_activity(const struct naming *naming, const struct cause *cause, const struct chain_step *step);

/* "[owner]" or "[releaser]" */
const char *step_words_evidence(const struct wait_link *link);

/* What the last step waits for, where that is no further step. NULL if its own line has said so. */
char *step_words_end(const struct profile *profile, const struct cause *cause, int32_t home_pid);
