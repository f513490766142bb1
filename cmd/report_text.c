#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/locks/locks_text.h"
#include "cmd/report_data.h"
#include "cmd/report_events.h"
#include "render/number.h"

/* A share and an amount, as two columns. */
struct cells {
    char text[64];
};

static struct cells cells_of(const struct report *report, double weight)
{
    struct cells cells;
    double percent = 100 * weight / report->stats->total, ns_per_weight = report->profile->ns_per_weight;
    double amount = ns_per_weight > 0 ? weight * ns_per_weight / NS_PER_MS : weight;
    int decimals = ns_per_weight > 0 ? 1 : amount == floor(amount) ? 0 : 3;
    snprintf(cells.text, sizeof cells.text, amount < 1e20 ? "%6.1f%% %11.*f" : "%6.1f%% %11.*e", percent, decimals,
             amount);
    return cells;
}

static struct cells heading_of(const struct report *report, const char *title)
{
    const struct profile *profile = report->profile;
    struct cells cells;
    snprintf(cells.text, sizeof cells.text, "%7s %11.32s", title,
             profile->ns_per_weight > 0 ? "ms" : profile_string(profile, profile->unit));
    return cells;
}

void report_print_rest(size_t count, size_t limit)
{
    if (count > limit)
        printf("... %zu more; --limit shows them\n", count - limit);
}

static bool has_several_locks(const struct profile *profile)
{
    ARRAY_EACH(sample, &profile->samples) {
        if (sample->lock != profile->samples.items[0].lock)
            return true;
    }
    return false;
}

static const char *describe_quantity(const struct profile *profile)
{
    if (profile->mode == MODE_MEMORY)
        return mode_traits(profile->mode)->quantity;
    if (profile->lock_role == LOCK_ROLE_HOLDER)
        return has_several_locks(profile) ? "holding locks, added up over the locks" : "holding a lock";
    if (profile->lock_role == LOCK_ROLE_WAITER)
        return "waiting for a lock";
    /* Only a recording is sure of its clock. */
    if (profile->backend == STRING_EMPTY)
        return NULL;
    return stats_have_unsampled_time(profile) ? "the spans' time" : mode_traits(profile->mode)->quantity;
}

static void print_doubts(const struct profile *profile)
{
    static const char *const words[TALLY_COUNT] = {
        [TALLY_LOST] = "lost", [TALLY_TRUNCATED] = "truncated", [TALLY_GUESSED] = "guessed"};
    bool has_any = false;
    for (int tally = 0; tally < TALLY_COUNT; tally++) {
        if (!words[tally] || !profile->tallies[tally])
            continue;
        printf("%s%" PRIu64 " %s", has_any ? ", " : "Of the whole recording: ", profile->tallies[tally], words[tally]);
        has_any = true;
    }
    if (has_any)
        puts(profile->tallies[TALLY_LOST] ? ". Shares are of what was not lost." : ".");
}

/* What the total weight stands for, or NULL. */
static char *describe_total(const struct profile *profile, double total)
{
    AUTO_FREE char *amount = profile->mode == MODE_MEMORY ? report_spell_bytes(total)
                             : profile->ns_per_weight > 0
                                 ? must_format("%.1f ms", total * profile->ns_per_weight / NS_PER_MS)
                                 : NULL;
    const char *quantity = describe_quantity(profile);
    return amount ? must_format(": %s%s%s", amount, quantity ? " of " : "", quantity ?: "") : NULL;
}

static void print_overview(const struct report *report)
{
    const struct profile *profile = report->profile;
    if (profile->title != STRING_EMPTY)
        message_line(stdout, "%s", profile_string(profile, profile->title));
    if (profile->command != STRING_EMPTY)
        message_line(stdout, "%s", profile_string(profile, profile->command));
    double total = report->stats->total;
    AUTO_FREE char *duration =
        profile->duration_ns ? must_format(" in %.2f s", (double)profile->duration_ns / NS_PER_S) : NULL;
    AUTO_FREE char *meaning = describe_total(profile, total);
    message_line(stdout, "%s %s%s%s", number_of_weight(total).text, profile_string(profile, profile->unit),
                 duration ?: "", meaning ?: "");
    print_doubts(profile);
}

static void print_functions(const struct report *report, const char *title, const struct function_total *functions,
                            size_t count)
{
    if (!count)
        return;
    putchar('\n');
    message_line(stdout, "%s %s  %s", heading_of(report, "SELF").text, heading_of(report, "TOTAL").text, title);
    for (size_t i = 0; i < MIN(count, report->limit); i++)
        message_line(stdout, "%s %s  %s", cells_of(report, functions[i].self).text,
                     cells_of(report, functions[i].total).text, functions[i].name);
    report_print_rest(count, report->limit);
}

static void print_hot_functions(const struct report *report)
{
    const function_list *functions = &report->stats->functions;
    CLEANUP(function_list_deinit) function_list by_total = {0};
    size_t leaves = 0;
    ARRAY_EACH(function, functions) {
        leaves += function->self > 0;
        ARRAY_PUSH(&by_total, *function);
    }
    function_list_sort_by_total(&by_total);
    print_functions(report, "FUNCTION, by self", functions->items, leaves);
    print_functions(report, "FUNCTION, by total", by_total.items, by_total.count);
}

static void print_calls(const struct report *report, const char *title, const function_list *calls)
{
    putchar('\n');
    message_line(stdout, "%s  %s", heading_of(report, "TOTAL").text, title);
    for (size_t i = 0; i < MIN(calls->count, report->limit); i++)
        message_line(stdout, "%s  %s", cells_of(report, calls->items[i].total).text, calls->items[i].name);
    if (!calls->count)
        printf("%7s %11s  (none)\n", "-", "-");
    report_print_rest(calls->count, report->limit);
}

static void print_subject(const struct report *report)
{
    CLEANUP(function_list_deinit) function_list callers = stats_callers(report->stats, report->subject->id);
    CLEANUP(function_list_deinit) function_list callees = stats_callees(report->stats, report->subject->id);
    print_functions(report, "FUNCTION", report->subject, 1);
    print_calls(report, "CALLER", &callers);
    print_calls(report, "CALLEE", &callees);
}

static void print_threads(const struct report *report)
{
    const struct profile *profile = report->profile;
    CLEANUP(thread_total_list_deinit) thread_total_list threads = stats_threads(profile);
    if (!threads.count)
        return;
    bool shows_running = profile->mode == MODE_WALL;
    putchar('\n');
    message_line(stdout, "%s%s %8s  THREAD", heading_of(report, "TOTAL").text, shows_running ? "  RUNNING" : "", "TID");
    for (size_t i = 0; i < MIN(threads.count, report->limit); i++) {
        const struct thread_total *row = &threads.items[i];
        const struct thread *thread = row->thread;
        AUTO_FREE char *running = shows_running ? must_format(" %7.1f%%", 100 * row->running / row->total) : NULL;
        AUTO_FREE char *pid = report->view.by_process ? must_format(" (pid %d)", thread->pid) : NULL;
        message_line(stdout, "%s%s %8d  %s%s", cells_of(report, row->total).text, running ?: "", thread->tid,
                     thread->name == STRING_EMPTY ? FRAME_NAME_UNKNOWN : profile_string(profile, thread->name),
                     pid ?: "");
    }
    report_print_rest(threads.count, report->limit);
}

void report_print_text(const struct report *report)
{
    print_overview(report);
    if (report->subject) {
        print_subject(report);
        return;
    }
    print_hot_functions(report);
    print_threads(report);
    report_events_print(report->profile, report->limit);
    if (report->profile->locks.count <= LOCK_NONE + 1)
        return;
    puts(report->is_filtered ? "\nHELD and WAITING are of all threads and stacks, whatever the filters." : "");
    locks_print_totals(report->profile, &report->view);
}
