/* Reports on the events that a program recorded itself: its spans, instants and counters. */
#pragma once

#include "render/report/document.h"
#include "render/report/json_values.h"

/* A section with at most `limit` rows for each kind of event that the profile has, and one for lost events. */
void events_write(struct document *document, const struct profile *profile, size_t limit);

/* A short table of the spans that took longest, if there are any, for the end of a recording. */
void events_write_summary(struct document *document, const struct profile *profile);

/* A sentence without its full stop, for a profile that lost events. The caller frees it. */
char *events_describe_loss(const struct profile *profile);

/* An object with the keys spans, instants, counters and lost_events. */
json_t *events_json(const struct profile *profile, size_t limit);
