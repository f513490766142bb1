#include "sampler/pipeline/growth_stack.h"

#include <string.h>

#define FRAME_NAME_UNCAUGHT "[not caught]"

#define MIN_UNCAUGHT_SHARE 0.1
#define MAX_KEPT_SHARE 0.5
#define MIN_FREED_BYTES 16e6 /* The loader and the kernel's batched counting account for a few megabytes. */

/* The leaves of the kernel's stack are our own program, and the tracepoint that called it. */
static void drop_own_frames(const struct stack_maker *maker, struct capture *capture)
{
    size_t own_count = 0;
    for (size_t i = 0; i < capture->kernel_frames.count; i++) {
        const char *name = kernel_symbols_lookup(maker->kernel_symbols, capture->kernel_frames.items[i] - 1);
        if (name && (strstr(name, "bpf_trace_run") || strstr(name, "rss_stat")))
            own_count = i + 1;
    }
    if (!own_count)
        return;
    capture->kernel_frames.count -= own_count;
    uint64_t *frames = capture->kernel_frames.items;
    memmove(frames, frames + own_count, capture->kernel_frames.count * sizeof *frames);
    /* The new leaf is a return address, which can lie past the end of its function. */
    frames[0]--;
}

struct made_stack growth_stack_make(struct stack_maker *maker, struct process_image *image, struct event *event)
{
    struct profile *profile = maker->namer.profile;
    if (event->capture.is_uncaught)
        return (struct made_stack){
            .stack = profile_add_stack(profile, STACK_EMPTY, profile_add_marker(profile, FRAME_NAME_UNCAUGHT))};
    drop_own_frames(maker, &event->capture);
    return stack_maker_make(maker, image, event);
}

static double uncaught_bytes(const struct profile *profile)
{
    double bytes = 0;
    ARRAY_EACH(sample, &profile->samples) {
        if (sample->stack == STACK_EMPTY)
            continue;
        const struct frame *leaf = profile_frame(profile, profile->stacks.items[sample->stack].frame);
        if (leaf->kind == FRAME_MARKER && strcmp(profile_string(profile, leaf->name), FRAME_NAME_UNCAUGHT) == 0)
            bytes += sample->weight;
    }
    return bytes;
}

void growth_stack_add_advice(struct profile *profile)
{
    double total = profile_total_weight(profile), uncaught = uncaught_bytes(profile);
    double kept = (double)profile->peak_growth_bytes;
    if (uncaught > total * MIN_UNCAUGHT_SHARE)
        profile_add_note(profile,
                         "%.0f%% of the growth is under " FRAME_NAME_UNCAUGHT ": it was over before ptrace could stop "
                         "the thread. Try a higher --rate, or the eBPF backend, which sees every fault.",
                         100 * uncaught / total);
    if (kept < total * MAX_KEPT_SHARE && total - kept > MIN_FREED_BYTES)
        profile_add_note(profile,
                         "Resident memory rose by at most %.0f%% of this growth, as memory was freed too. A wide frame "
                         "only touched its pages first. For a leak, use --mode heap.",
                         100 * kept / total);
}
