/* The sources of spans, for the recorder to open. */
#pragma once

#include "sampler/pipeline/event_source.h"

extern const struct event_source probe_source, sdk_source;
