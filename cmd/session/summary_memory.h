/* The parts of a recording's summary that differ in memory mode, where weights are bytes. */
#pragma once

#include "cmd/session/recording_settings.h"

void summary_memory_print(const struct profile *profile);

/* Adds a note that says why nothing grew. */
void summary_memory_explain_empty(struct profile *profile, const struct sampling_settings *sampling);
