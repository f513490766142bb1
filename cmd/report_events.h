/* The tables of a program's own events, and their JSON. */
#pragma once

#include <jansson.h>

#include "profile/profile.h"

/* On stdout: spans, instants and counters, with at most `limit` rows of each, and the count of lost events. */
void report_events_print(const struct profile *profile, size_t limit);

/* On stderr, for the end of a recording: the heaviest spans unless `is_quiet`, and the count of lost events. It prints
 * nothing if there are neither. */
void report_events_print_summary(const struct profile *profile, bool is_quiet);

/* Sets the keys spans, instants, counters and lost_events. */
void report_events_add_json(const struct profile *profile, size_t limit, json_t *object);

/* With a unit of powers of 1000, such as "41.9 MB": always one decimal above bytes, where number_of_bytes() has three
 * digits. The caller frees it. */
char *report_spell_bytes(double bytes);
