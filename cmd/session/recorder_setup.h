/* Translates the settings into the recorder's options. No other file of cmd/ fills those in or reads them. */
#pragma once

#include "cmd/session/recording_settings.h"

struct inspection;
struct recording;

/* Starts the recording's recorder, as its plan says. */
MUST_CHECK struct error *recorder_setup_start(struct recording *recording);

/* Captures every thread of those processes once. See inspect(). */
MUST_CHECK struct error *recorder_setup_inspect(const struct recording_settings *settings, const pid_list *pids,
                                                struct inspection *inspection);
