/* Marks for what a trace lacks, so that it is not taken for complete. */
#include <inttypes.h>

#include "base/memory.h"
#include "render/trace/trace_sender.h"
#include "render/trace/trace_words.h"

/* Sends an event such as "[3 events lost]" on a track of its own, unless the count is 0. `key` names the argument that
 * has the count. */
static void send_loss(struct trace_sender *sender, const char *what, const char *fate, const char *key, uint64_t count,
                      struct trace_event event)
{
    if (!count)
        return;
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

static struct trace_event instant_at_end(const struct profile *profile)
{
    return (struct trace_event){.kind = TRACE_INSTANT, .at_ns = profile->start_ns + profile->duration_ns};
}

void sender_send_left_out(struct trace_sender *sender, size_t arrow_count, size_t task_sample_count)
{
    struct trace_event instant = instant_at_end(sender->profile);
    send_loss(sender, "arrows", "left out", "arrows", arrow_count, instant);
    send_loss(sender, "samples of suspended tasks", "left out", "task_samples_left_out", task_sample_count, instant);
}

void sender_send_lost(struct trace_sender *sender, const struct trace_part *part)
{
    const struct profile *profile = sender->profile;
    send_loss(sender, "events", "lost", TRACE_KEY_LOST, profile->lost_events, instant_at_end(profile));

    uint64_t end_ns = profile->start_ns, start_ns = part->lost_since_ns < end_ns ? part->lost_since_ns : end_ns;
    send_loss(sender, "segments", "lost", "lost_segments", part->lost_parts,
              (struct trace_event){.kind = TRACE_SPAN, .at_ns = start_ns, .duration_ns = end_ns - start_ns});
}
