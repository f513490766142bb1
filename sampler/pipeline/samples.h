/* Turns captures and their repeats into the profile's samples, and into the time that locks were held and waited for.
 */
#pragma once

#include "sampler/pipeline/pipeline.h"

/* `image` may be NULL. Says whether the capture became `sample`, rather than samples of its locks or none at all. */
bool pipeline_add_capture(struct pipeline *pipeline, struct process_image *image, struct event *event,
                          struct sample *sample);

/* `image` may be NULL. */
void pipeline_add_repeats(struct pipeline *pipeline, struct process_image *image, const struct event *event);
