/* The tracks that belong to a whole process: its counters, and marks for lost events and lost segments. */
#include <inttypes.h>

#include "base/memory.h"
#include "render/trace/trace_sender.h"
#include "render/trace/trace_words.h"

static int compare_values(const void *first, const void *second, void *profile)
{
    const struct counter_value *a = *(const struct counter_value *const *)first;
    const struct counter_value *b = *(const struct counter_value *const *)second;
    int order = COMPARE(a->pid, b->pid);
    if (!order && a->label.name != b->label.name)
        order = strcmp(profile_string(profile, a->label.name), profile_string(profile, b->label.name));
    return order ?: COMPARE(a->ts_ns, b->ts_ns) ?: COMPARE(a, b);
}

/* Sends an event such as "[3 events lost]" on a track of its own. `key` names the argument that has the count. */
static void send_loss(struct trace_sender *sender, const char *what, const char *fate, const char *key, uint64_t count,
                      struct trace_event event)
{
    const struct profile *profile = sender->profile;
    int32_t pid = profile->threads.count ? profile->threads.items[0].pid : 0;
    AUTO_FREE char *track_name = must_format("[%s %s]", fate, what);
    sender_send_track(sender, (struct trace_track){.kind = TRACK_PROCESS, .pid = pid, .name = track_name});
    AUTO_FREE char *name = must_format("[%" PRIu64 " %s %s]", count, what, fate);
    event.name_id = sender_name(sender, name);
    event.category = TRACE_OWN_CATEGORY;
    ARRAY_PUSH(&sender->arguments, (struct trace_argument){key, TRACE_UNSIGNED, .number = count});
    sender_send_event(sender, event);
}

void sender_send_gap(struct trace_sender *sender, const struct trace_part *part)
{
    uint64_t end_ns = sender->profile->start_ns, start_ns = part->lost_since_ns < end_ns ? part->lost_since_ns : end_ns;
    send_loss(sender, "segments", "lost", "lost_segments", part->lost_parts,
              (struct trace_event){.kind = TRACE_SPAN, .at_ns = start_ns, .duration_ns = end_ns - start_ns});
}

void sender_send_tasks_left_out(struct trace_sender *sender, size_t count)
{
    uint64_t end_ns = sender->profile->start_ns + sender->profile->duration_ns;
    send_loss(sender, "samples of suspended tasks", "left out", "task_samples_left_out", count,
              (struct trace_event){.kind = TRACE_INSTANT, .at_ns = end_ns});
}

void sender_send_arrows_left_out(struct trace_sender *sender, size_t count)
{
    uint64_t end_ns = sender->profile->start_ns + sender->profile->duration_ns;
    send_loss(sender, "arrows", "left out", "arrows", count,
              (struct trace_event){.kind = TRACE_INSTANT, .at_ns = end_ns});
}

void sender_send_counters(struct trace_sender *sender)
{
    const struct profile *profile = sender->profile;
    size_t count = profile->counters.count;
    AUTO_FREE const struct counter_value **values = must_realloc(NULL, count + 1, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = &profile->counters.items[i];
    qsort_r(values, count, sizeof *values, compare_values, (void *)profile);

    for (size_t i = 0; i < count; i++) {
        const struct counter_value *value = values[i];
        const char *name = profile_string(profile, value->label.name);
        if (!i || values[i - 1]->pid != value->pid || values[i - 1]->label.name != value->label.name)
            sender_send_track(sender, (struct trace_track){.kind = TRACK_COUNTER,
                                                           .pid = value->pid,
                                                           .name = name,
                                                           .counts_bytes = counter_is_in_bytes(name)});
        sender_add_arguments(sender, &value->label);
        sender_send_event(sender, (struct trace_event){.kind = TRACE_VALUE,
                                                       .name_id = sender_name_of(sender, value->label.name),
                                                       .category = sender_text(sender, value->label.category),
                                                       .at_ns = value->ts_ns,
                                                       .value = value->value});
    }
    if (profile->lost_events)
        send_loss(sender, "events", "lost", TRACE_KEY_LOST, profile->lost_events,
                  (struct trace_event){.kind = TRACE_INSTANT, .at_ns = profile->start_ns + profile->duration_ns});
}
