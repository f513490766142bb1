/* Enters the long holds that a backend reports in the profile, each with the stack that its holder was most seen in. */
#pragma once

#include "sampler/process_image.h"
#include "sampler/recorder.h"

/* Remembers a holder's stack for the hold that it is in. */
void long_holds_add_sighting(struct known_lock *lock, struct sighting sighting);

/* For an EVENT_HOLD. One that is not final is only passed to the options' `on_hold`. */
void long_holds_add(struct profile *profile, const struct recorder_options *options, struct process_image *image,
                    const struct known_lock *lock, const struct event *event);
