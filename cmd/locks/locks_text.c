#include "cmd/locks/locks_text.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "profile/analysis/holds.h"
#include "profile/analysis/waits.h"

enum {
    MAX_NAMED_WAITERS = 3,
    MAX_LOCK_ROWS = 20,
    MAX_CULPRITS = 10,
    MAX_CULPRIT_FRAMES = 8,
    MAX_WAIT_SITES = 10,
    MAX_WAIT_FRAMES = 12, /* Half of them may be the C library's. */
};

static double to_ms(uint64_t ns)
{
    return (double)ns / NS_PER_MS;
}

const char *locks_name(const struct profile *profile, uint32_t lock)
{
    const char *name = profile_string(profile, profile->locks.items[lock].name);
    return strcmp(name, GIL_NAME) == 0 ? "GIL" : name;
}

static void print_stack(FILE *stream, const struct frame_names *names, uint32_t stack,
                        const struct view_options *options, size_t max_frames, int indent)
{
    const struct stack_node *nodes = names->profile->stacks.items;
    size_t depth = 0;
    for (uint32_t rest = stack; rest != STACK_EMPTY; rest = nodes[rest].caller)
        depth++;
    if (!depth)
        message_line(stream, "%*s" FRAME_NAME_UNKNOWN, indent, "");
    size_t shown = depth > max_frames ? max_frames - 1 : depth;
    for (size_t i = 0; i < shown; i++, stack = nodes[stack].caller) {
        AUTO_FREE char *text = frame_names_text(names, nodes[stack].frame, options);
        message_line(stream, "%*s%s", indent, "", text);
    }
    if (shown < depth)
        message_line(stream, "%*s... %zu more frames", indent, "", depth - shown);
}

static char *describe_waiters(const struct profile *profile, const struct waiter *waiters, uint32_t count)
{
    char *text = must_strdup(count ? "" : "no thread was seen waiting");
    for (uint32_t i = 0; i < count && i <= MAX_NAMED_WAITERS; i++) {
        AUTO_FREE char *earlier = text;
        const char *name = profile_string(profile, profile->threads.items[waiters[i].thread].name);
        if (i == 0)
            text = must_format("kept %s waiting %.1f ms", name, to_ms(waiters[i].waited_ns));
        else if (i < MAX_NAMED_WAITERS)
            text = must_format("%s, %s %.1f ms", earlier, name, to_ms(waiters[i].waited_ns));
        else
            text = must_format("%s and %u more", earlier, count - i);
    }
    return text;
}

void locks_print_hold(FILE *stream, const struct frame_names *names, const struct hold *hold,
                      const struct waiter *waiters, const struct view_options *options, size_t max_frames)
{
    const struct profile *profile = names->profile;
    const struct thread *holder = &profile->threads.items[hold->thread];
    AUTO_FREE char *victims = describe_waiters(profile, waiters, hold->waiter_count);
    /* Rounding a bound down would promise too much. */
    double error_ms = ceil((double)hold->error_ns * 10 / NS_PER_MS) / 10;
    message_line(stream, "%s held for %s%.1f ms (±%.1f)%s by %s (tid %d); %s", locks_name(profile, hold->lock),
                 hold->began_earlier ? "at least " : "", to_ms(hold->duration_ns), error_ms,
                 hold->is_open ? " so far" : "", profile_string(profile, holder->name), holder->tid, victims);
    struct view_options with_lines = *options;
    with_lines.by_line = true;
    print_stack(stream, names, hold->stack, &with_lines, max_frames, 2);
}

static void print_lock_row(const struct profile *profile, const struct lock_total *total, bool shows_pid)
{
    AUTO_FREE char *held = total->facts->is_watched ? must_format("%.1f%%", 100 * total->held_fraction) : NULL;
    AUTO_FREE char *pid = shows_pid ? must_format(" (pid %d)", total->facts->pid) : NULL;
    message_line(stdout, "%7s %11zu %11.1f %11.1f  %s%s", held ? held : "-", total->hold_count,
                 to_ms(total->longest_ns), to_ms(total->facts->waited_ns), locks_name(profile, total->lock),
                 pid ? pid : "");
}

static void print_locks(const struct profile *profile, bool shows_pids)
{
    CLEANUP(lock_total_list_deinit) lock_total_list totals = holds_by_lock(profile);
    size_t rows = 0, unused = 0;
    ARRAY_EACH(total, &totals) {
        if (!lock_total_is_used(total) && totals.count > 1) {
            unused++;
            continue;
        }
        if (rows++ == 0)
            printf("%7s %11s %11s %11s  %s\n", "HELD", "LONG HOLDS", "LONGEST ms", "WAITING ms", "LOCK");
        if (rows <= MAX_LOCK_ROWS)
            print_lock_row(profile, total, shows_pids);
    }
    if (rows > MAX_LOCK_ROWS)
        printf("... %zu more; --json lists them all\n", rows - MAX_LOCK_ROWS);
    if (unused)
        printf("%zu%s lock%s never seen held or waited for.\n", unused, rows ? " more" : "",
               unused == 1 ? " was" : "s were");
}

static void print_culprits(const struct frame_names *names, struct view_options options)
{
    const struct profile *profile = names->profile;
    CLEANUP(culprit_list_deinit) culprit_list culprits = holds_by_culprit(profile);
    if (!culprits.count)
        return;
    options.hides_lines = true;
    puts("\nCulprits, by the waiting that they caused:");
    for (size_t i = 0; i < MIN(culprits.count, MAX_CULPRITS); i++) {
        const struct culprit *culprit = &culprits.items[i];
        message_line(stdout,
                     "%2zu. %.1f ms of waiting for %s: %zu hold%s, total %.1f ms, median %.1f, p99 %.1f, longest %.1f",
                     i + 1, to_ms(culprit->waited_ns), locks_name(profile, culprit->lock), culprit->count,
                     culprit->count == 1 ? "" : "s", to_ms(culprit->total_ns), to_ms(culprit->median_ns),
                     to_ms(culprit->p99_ns), to_ms(culprit->longest_ns));
        print_stack(stdout, names, culprit->stack, &options, MAX_CULPRIT_FRAMES, 6);
    }
    if (culprits.count > MAX_CULPRITS)
        printf("... %zu more; --json lists them all\n", culprits.count - MAX_CULPRITS);
}

static void print_waits(const struct frame_names *names, struct view_options options)
{
    const struct profile *profile = names->profile;
    CLEANUP(wait_site_list_deinit) wait_site_list sites = waits_by_site(profile);
    options.by_line = true;
    size_t count = 0;
    ARRAY_EACH(site, &sites) {
        if (!site->is_unexplained || ++count > MAX_WAIT_SITES)
            continue;
        if (count == 1)
            puts("\nWaiting that no listed hold explains, by where threads were blocked (idle ones too):");
        AUTO_FREE char *others = site->lock_count > 1 ? must_format(" and %zu more", site->lock_count - 1) : NULL;
        message_line(stdout, "%2zu. %.1f ms of waiting for %s%s, in %zu thread%s; %s", count, to_ms(site->waited_ns),
                     locks_name(profile, site->lock), others ? others : "", site->thread_count,
                     site->thread_count == 1 ? "" : "s",
                     profile->locks.items[site->lock].is_watched ? "its holds were short, or their holder is not known"
                                                                 : "its holder is not known");
        print_stack(stdout, names, site->stack, &options, MAX_WAIT_FRAMES, 6);
    }
    if (count > MAX_WAIT_SITES)
        printf("... %zu more; --json lists them all\n", count - MAX_WAIT_SITES);
}

void locks_print_totals(const struct profile *profile, const struct view_options *options)
{
    print_locks(profile, options->by_process);
    CLEANUP(frame_names_deinit) struct frame_names names;
    frame_names_init(&names, profile);
    print_culprits(&names, *options);
    print_waits(&names, *options);
}
