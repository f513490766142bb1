/* A track for each counter of each process. */
#include <string.h>

#include "base/memory.h"
#include "render/trace/trace_sender.h"

static int compare_values(const void *first, const void *second, void *profile)
{
    const struct counter_value *a = *(const struct counter_value *const *)first;
    const struct counter_value *b = *(const struct counter_value *const *)second;
    int order = COMPARE(a->pid, b->pid);
    if (!order && a->label.name != b->label.name)
        order = strcmp(profile_string(profile, a->label.name), profile_string(profile, b->label.name));
    return order ?: COMPARE(a->ts_ns, b->ts_ns) ?: COMPARE(a, b);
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
}
