/* Turns spans into samples: one for each stretch of a span that none of its children covers. */
#include "base/memory.h"
#include "profile/analysis/spans.h"
#include "render/import/chrome/chrome_file.h"
#include "render/trace/trace_lanes.h"

#define ROOT_OF_TASKS "[async]"

struct stacked_span {
    uint64_t covered_until_ns;
    uint32_t stack, thread;
};

/* A thread's samples cannot overlap, so spans that overlap without nesting get a further entry for the same thread. */
static void assign_threads(struct profile *profile, struct stacked_span *stacked)
{
    AUTO_FREE placed_span_list placed = lanes_place(profile);
    CLEANUP(map_deinit) struct map entries = {0};
    ARRAY_EACH(span, &placed) {
        uint32_t thread = profile->spans.items[span->index].thread;
        uint64_t key = map_key_of_pair(thread, span->lane);
        if (span->lane && span->end_ns > span->start_ns && !map_get(&entries, key)) {
            struct thread copy = profile->threads.items[thread];
            map_put(&entries, key, profile_add_thread(profile, &copy));
        }
        stacked[span->index].thread = (uint32_t)map_get(&entries, key) ?: thread;
    }
}

/* The sample is at the last instant of its stretch, so that it is inside the span. */
static void add_self_time(struct profile *profile, const struct stacked_span *span, uint64_t until_ns)
{
    if (until_ns > span->covered_until_ns)
        profile_add_sample(profile, &(struct sample){.ts_ns = until_ns - 1,
                                                     .weight = (double)(until_ns - span->covered_until_ns),
                                                     .thread = span->thread,
                                                     .stack = span->stack});
}

static uint32_t push_name(struct profile *profile, uint32_t caller, uint32_t name)
{
    struct frame frame = {.name = name, .module = profile_add_string(profile, MODULE_OF_SPANS), .kind = FRAME_IMPORTED};
    return profile_add_stack(profile, caller, profile_add_frame(profile, &frame));
}

struct error *chrome_stacks_from_spans(struct profile *profile)
{
    CLEANUP(span_nesting_deinit) struct span_nesting nesting;
    span_nesting_init(&nesting, profile);
    AUTO_FREE struct stacked_span *stacked = must_zalloc((profile->spans.count + 1) * sizeof *stacked);
    assign_threads(profile, stacked);
    bool has_tasks = false;
    for (size_t i = 0; i < profile->spans.count; i++) {
        uint32_t index = nesting.order[i], parent = nesting.places[index].parent, caller = STACK_EMPTY;
        const struct program_span *span = &profile->spans.items[index];
        stacked[index].covered_until_ns = span->ts_ns;
        if (!span->duration_ns)
            continue;
        if (parent != SPAN_NONE) {
            add_self_time(profile, &stacked[parent], span->ts_ns);
            if (span_end_ns(span) > stacked[parent].covered_until_ns)
                stacked[parent].covered_until_ns = span_end_ns(span);
            caller = stacked[parent].stack;
        } else if (span->task) {
            caller = push_name(profile, STACK_EMPTY, profile_add_string(profile, ROOT_OF_TASKS));
            has_tasks = true;
        }
        stacked[index].stack = push_name(profile, caller, span->label.name);
        TRY(import_check_limits(profile, nesting.places[index].depth));
    }
    for (size_t i = 0; i < profile->spans.count; i++)
        add_self_time(profile, &stacked[i], span_end_ns(&profile->spans.items[i]));
    if (profile->samples.count)
        profile_add_note(profile, "The trace has no samples, so its stacks are its spans, weighed by self time.%s",
                         has_tasks ? " Async spans overlap the others, and are under " ROOT_OF_TASKS "." : "");
    return NULL;
}
