/* Gives a trace's sink its tracks and events, with ids that viewers accept and with printable names. */
#pragma once

#include "render/trace/trace.h"

struct trace_sender {
    const struct profile *profile;
    const struct trace_sink *sink;

    struct interner names, texts;
    uint32_t *name_of_string, *text_of_string; /* By the profile's string: its id in those, plus one; or 0. */
    struct map used_tids, named_pids;
    struct map process_names; /* By pid: a string. */
    struct map span_tids;     /* By lanes_owner(): the tid of the thread's track of spans. */
    int32_t last_made_up_id;
    ARRAY(struct trace_argument) arguments; /* For the next event. */
};

void sender_init(struct trace_sender *sender, const struct profile *profile, const struct trace_sink *sink);
void sender_deinit(struct trace_sender *sender);

/* The `name_id` for these bytes, or for a string of the profile. The next event that is sent must use it. */
uint32_t sender_name(struct trace_sender *sender, const char *bytes);
uint32_t sender_name_of(struct trace_sender *sender, uint32_t string);

/* A string of the profile, made printable. It lasts as long as the sender. */
const char *sender_text(struct trace_sender *sender, uint32_t string);

/* The thread's name, or else its process's, or else "thread". Not yet printable. */
const char *sender_thread_title(const struct trace_sender *sender, const struct thread *thread);

void sender_add_arguments(struct trace_sender *sender, const struct event_label *label);

/* Give it the real ids, or a tid of 0, and names of any bytes. Returns the tid under which the track was sent. */
int32_t sender_send_track(struct trace_sender *sender, struct trace_track track);

/* Fills in the event's name, and gives it the arguments that were added since the last one unless it has its own. */
void sender_send_event(struct trace_sender *sender, struct trace_event event);

/* In trace_spans.c: each thread's spans and flows. They must be the first tracks, as they keep their real tids. */
void sender_send_spans(struct trace_sender *sender);

/* In trace_counters.c. */
void sender_send_counters(struct trace_sender *sender);

/* In trace_losses.c: an instant for each count that is not 0, of arrows and of the samples of suspended tasks. */
void sender_send_left_out(struct trace_sender *sender, size_t arrow_count, size_t task_sample_count);

/* Also there: an instant if events were lost, and a slice over any parts that are missing before this one. */
void sender_send_lost(struct trace_sender *sender, const struct trace_part *part);
