#include "cmd/session/summary.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "profile/analysis/holds.h"
#include "render/number.h"
#include "render/report/events_report.h"
#include "render/report/locks_report.h"

/* With fewer samples due than this, chance alone can give none. */
#define FEW_SAMPLES 5.0

enum {
    MAX_LOCK_LINES = 8
};

struct figures {
    double samples, duration_s, achieved_rate_hz, sampled_ms, target_cpu_ms, own_cpu_ms;
};

static struct figures measure(const struct profile *profile)
{
    double samples = profile_total_weight(profile), duration_s = (double)profile->duration_ns / NS_PER_S;
    return (struct figures){
        .samples = samples,
        .duration_s = duration_s,
        .achieved_rate_hz = duration_s > 0 ? samples / duration_s : 0,
        .sampled_ms = samples * 1000 / profile->rate_hz,
        .target_cpu_ms = (double)profile->target_cpu_ns / NS_PER_MS,
        .own_cpu_ms = (double)clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_MS,
    };
}

static void explain_no_lock_samples(struct profile *profile, const struct sampling_settings *sampling)
{
    AUTO_FREE lock_total_list totals = holds_by_lock(profile);
    bool wants_holders = profile->lock_role == LOCK_ROLE_HOLDER;
    ARRAY_KEEP(total, &totals, total->facts->is_watched);
    bool was_awaited = ARRAY_ANY(total, &totals, total->facts->waited_ns);
    bool was_seen = wants_holders ? ARRAY_ANY(total, &totals, total->facts->held_ns) : was_awaited;
    const char *verb = wants_holders ? "held" : "waited for";
    const char *advice = "Try a longer run or a higher --rate, in case that is rare and brief.";
    if (!totals.count)
        profile_add_note(profile, "No samples: no lock was found whose holder can be known.");
    else if (!was_seen && was_awaited)
        profile_add_note(profile,
                         "No samples: threads waited for %s, but no sample caught a holder. If its holds are brief, "
                         "try a longer run or a higher --rate.",
                         locks_name(profile, totals.items[0].lock));
    else if (!was_seen && totals.count == 1)
        profile_add_note(profile, "No samples: %s was never %s when we looked. %s",
                         locks_name(profile, totals.items[0].lock), verb, advice);
    else if (!was_seen)
        profile_add_note(profile, "No samples: the %zu locks were never %s when we looked. %s", totals.count, verb,
                         advice);
    else if (sampling->thread_globs.count)
        profile_add_note(
            profile, "No samples: no thread that matches --thread %s a lock. Use --threads to see their names.", verb);
    else if (!mode_traits(profile->mode)->has_running)
        profile_add_note(profile, "No samples: every thread that %s a lock was running. Leave out --mode %s.", verb,
                         mode_name(profile->mode));
    else
        profile_add_note(profile, "No samples: a lock was %s, but not by a thread that could be sampled.", verb);
}

static void explain_no_cpu_samples(struct profile *profile, const struct sampling_settings *sampling)
{
    double target_cpu_ms = measure(profile).target_cpu_ms;
    if (target_cpu_ms / 1000 * profile->rate_hz < FEW_SAMPLES)
        profile_add_note(profile, "No samples: the target was asleep: try --idle, which counts time off a CPU too.%s",
                         sampling->subprocesses ? "" : " If its children do the work, add --subprocesses.");
    else
        profile_add_note(profile, "No samples, though the target used %.0f ms of CPU time. Try the other --backend.",
                         target_cpu_ms);
}

static void explain_no_growth(struct profile *profile, const struct sampling_settings *sampling)
{
    if (sampling->thread_globs.count)
        profile_add_note(profile, "No growth: no thread that matches --thread made memory resident. Use --threads to "
                                  "see their names.");
    else if (profile->tallies[TALLY_LOST])
        profile_add_note(profile, "No growth has a stack: all %s were lost. Try the other --backend.",
                         number_of_bytes((double)profile->tallies[TALLY_LOST]).text);
    else
        profile_add_note(profile,
                         "No growth: the target made no more memory resident. What it had already, or used again, does "
                         "not count.%s",
                         sampling->subprocesses ? "" : " If its children do the work, add --subprocesses.");
}

static void explain_no_heap(struct profile *profile, const struct sampling_settings *sampling)
{
    if (profile->heap.sample_count)
        profile_add_note(profile, "Nothing that was sampled is still live. Try --mode heap-peak or heap-allocated.");
    else if (profile->tallies[TALLY_LOST])
        profile_add_note(profile, "No allocation has a stack: all that were sampled were lost.");
    else if (sampling->thread_globs.count)
        profile_add_note(
            profile, "No samples: no thread that matches --thread allocated much. Use --threads to see their names.");
    else
        profile_add_note(profile,
                         "No samples: the target allocated next to nothing. It takes about 32 kB for a sample.");
}

void summary_explain_if_empty(struct profile *profile, const struct sampling_settings *sampling)
{
    struct figures figures = measure(profile);
    if (figures.samples > 0)
        return;
    const struct mode_traits *mode = mode_traits(profile->mode);
    if (mode->trigger == TRIGGER_GROWTH)
        explain_no_growth(profile, sampling);
    else if (mode->trigger == TRIGGER_ALLOCATION)
        explain_no_heap(profile, sampling);
    else if (profile->tallies[TALLY_LOST] && profile->lock_role == LOCK_ROLE_ANY) /* Losses are of every thread. */
        profile_add_note(profile, "No samples: all of them were lost. Try a lower --rate.");
    else if (figures.duration_s * profile->rate_hz < FEW_SAMPLES)
        profile_add_note(profile, "No samples: the recording lasted only %.1f ms. Try a longer run or a higher --rate.",
                         figures.duration_s * 1000);
    else if (profile->lock_role != LOCK_ROLE_ANY)
        explain_no_lock_samples(profile, sampling);
    else if (sampling->thread_globs.count)
        profile_add_note(profile, "No samples: no thread that matches --thread %s. Use --threads to see their names.",
                         !mode->has_off_cpu  ? "ran"
                         : mode->has_running ? "was found"
                                             : "was off a CPU");
    else if (!mode->has_off_cpu)
        explain_no_cpu_samples(profile, sampling);
    else if (!mode->has_running)
        profile_add_note(profile, "No samples: the target was always running. Try --mode cpu or --mode wall.");
    else
        profile_add_note(profile, "No samples: no thread of the target could be read. Try the other --backend.");
}

static char *describe_sampled_time(const struct profile *profile, double target_cpu_ms)
{
    const struct mode_traits *mode = mode_traits(profile->mode);
    if (profile->lock_role == LOCK_ROLE_HOLDER)
        return must_format("of holding a lock%s", mode->has_running ? "" : " while off a CPU");
    if (profile->lock_role == LOCK_ROLE_WAITER)
        return must_strdup("of waiting for a lock, over all threads");
    if (mode->has_off_cpu)
        return must_format("of %s, over all threads", mode->quantity);
    return profile->target_cpu_ns ? must_format("of the target's %.0f ms of CPU time", target_cpu_ms)
                                  : must_strdup("of CPU time");
}

static void print_locks(const struct profile *profile)
{
    AUTO_FREE lock_total_list totals = holds_by_lock(profile);
    bool has_many_processes = ARRAY_ANY(total, &totals, total->facts->pid != totals.items[0].facts->pid);
    size_t used = 0;
    ARRAY_EACH(total, &totals) {
        if (!lock_total_is_used(total) || ++used > MAX_LOCK_LINES)
            continue;
        AUTO_FREE char *pid = has_many_processes ? must_format(" (pid %d)", total->facts->pid) : NULL;
        if (profile_lock_is_loop(profile, total->lock)) {
            message_detail(LOOP_NAME "%s was held %.1f%% of the time", pid ?: "", 100 * total->held_fraction);
            continue;
        }
        AUTO_FREE char *held =
            total->facts->is_watched
                ? must_format("held %s%.1f%% of the time, and ", lock_is_by_releaser(total->facts) ? "at least " : "",
                              100 * total->held_fraction)
                : NULL;
        message_detail("%s%s was %swaited for %.0f ms", locks_name(profile, total->lock), pid ? pid : "",
                       held ? held : "", (double)total->facts->waited_ns / NS_PER_MS);
    }
    if (used > MAX_LOCK_LINES)
        message_detail("and %zu more; --json lists them all", used - MAX_LOCK_LINES);
}

/* In bytes, or as a plain number of samples. */
static struct number_text spell_tally(const struct profile *profile, enum tally tally)
{
    struct number_text number = number_of_bytes((double)profile->tallies[tally]);
    if (!mode_weighs_bytes(profile->mode))
        snprintf(number.text, sizeof number.text, "%" PRIu64, profile->tallies[tally]);
    return number;
}

static void print_figures(const struct profile *profile)
{
    struct figures figures = measure(profile);
    const struct mode_traits *mode = mode_traits(profile->mode);
    const uint64_t *tallies = profile->tallies;
    AUTO_FREE char *total = mode->weighs_bytes ? must_format("%s %s in %.2f s", number_of_bytes(figures.samples).text,
                                                             mode->weight_noun, figures.duration_s)
                                               : must_format("%.0f samples in %.2f s (%.1f a second)", figures.samples,
                                                             figures.duration_s, figures.achieved_rate_hz);
    AUTO_FREE char *guessed =
        tallies[TALLY_GUESSED] ? must_format(", %s guessed", spell_tally(profile, TALLY_GUESSED).text) : NULL;
    if (mode->trigger == TRIGGER_ALLOCATION)
        must_append(&total, ". Of %s allocated", number_of_bytes(profile->heap.allocated_bytes).text);
    message_print("%s: %s lost, %s truncated, %s unnamed%s", total, spell_tally(profile, TALLY_LOST).text,
                  spell_tally(profile, TALLY_TRUNCATED).text, spell_tally(profile, TALLY_UNNAMED).text, guessed ?: "");
    if (tallies[TALLY_LATE_TICKS] || tallies[TALLY_RESTARTED_CALLS])
        message_detail("late ticks: %" PRIu64 "; restarted system calls: %" PRIu64, tallies[TALLY_LATE_TICKS],
                       tallies[TALLY_RESTARTED_CALLS]);
    if (mode->trigger == TRIGGER_GROWTH) {
        message_detail("net of what was freed: %s%s at the end, +%s at the peak; perfspy itself used %.0f ms",
                       profile->net_growth_bytes > 0 ? "+" : "",
                       number_of_bytes((double)profile->net_growth_bytes).text,
                       number_of_bytes((double)profile->peak_growth_bytes).text, figures.own_cpu_ms);
        return;
    }
    if (mode->trigger == TRIGGER_ALLOCATION) {
        message_detail("%s live at the end and %s at the peak, estimated from %" PRIu64
                       " samples; perfspy itself used %.0f ms",
                       number_of_bytes(profile->heap.live_bytes).text, number_of_bytes(profile->heap.peak_bytes).text,
                       profile->heap.sample_count, figures.own_cpu_ms);
        return;
    }
    AUTO_FREE char *time = describe_sampled_time(profile, figures.target_cpu_ms);
    message_detail("they stand for %.0f ms %s; perfspy itself used %.0f ms", figures.sampled_ms, time,
                   figures.own_cpu_ms);
    print_locks(profile);
}

void summary_print_warnings(const struct profile *profile)
{
    if (profile->tallies[TALLY_LOST])
        message_print("%s%s were lost", spell_tally(profile, TALLY_LOST).text,
                      mode_weighs_bytes(profile->mode) ? "" : " samples");
    message_notes(profile);
}

static void print_lost_events(const struct profile *profile)
{
    AUTO_FREE char *loss = events_describe_loss(profile);
    if (profile->lost_events)
        message_print("%s", loss);
}

void summary_print(const struct profile *profile, const struct outputs *outputs, bool is_quiet)
{
    if (is_quiet) {
        summary_print_warnings(profile);
        print_lost_events(profile);
        return;
    }
    print_figures(profile);
    events_write_summary(&(struct document){stderr, &text_style, .indent = 2}, profile);
    print_lost_events(profile);
    message_notes(profile);
    outputs_print_written(outputs);
}

static json_t *json_thousandths(double number)
{
    return json_real(round(number * 1000) / 1000);
}

json_t *summary_json(const struct profile *profile)
{
    static const char *const tally_keys[TALLY_COUNT] = {
        [TALLY_LOST] = "lost",
        [TALLY_TRUNCATED] = "truncated",
        [TALLY_UNNAMED] = "unnamed",
        [TALLY_LATE_TICKS] = "late_ticks",
        [TALLY_RESTARTED_CALLS] = "restarted_calls",
        [TALLY_GUESSED] = "guessed",
    };
    struct figures figures = measure(profile);
    json_t *result = json_object();
    json_object_set_new(result, "command", json_of_string(profile, profile->command));
    json_object_set_new(result, "backend", json_of_string(profile, profile->backend));
    json_object_set_new(result, "rate_hz", json_integer(profile->rate_hz));
    json_object_set_new(result, "duration_s", json_thousandths(figures.duration_s));
    for (int tally = 0; tally < TALLY_COUNT; tally++)
        json_object_set_new(result, tally_keys[tally], json_integer((json_int_t)profile->tallies[tally]));
    json_object_set_new(result, "target_cpu_ms", json_thousandths(figures.target_cpu_ms));
    json_object_set_new(result, "own_cpu_ms", json_thousandths(figures.own_cpu_ms));
    json_object_set_new(result, "locks", locks_json(profile));
    json_object_set_new(result, "notes", json_of_notes(profile));
    return result;
}

void summary_print_json(const struct profile *profile, const struct outputs *outputs)
{
    struct figures figures = measure(profile);
    json_t *result = summary_json(profile), *paths = json_array();
    json_object_set_new(result, "mode", json_string(mode_name(profile->mode)));
    json_object_set_new(result, "unit", json_of_string(profile, profile->unit));
    json_object_set_new(result, "samples", json_integer(llround(figures.samples)));
    bool is_time = !mode_weighs_bytes(profile->mode);
    json_object_set_new(result, "achieved_rate_hz", is_time ? json_thousandths(figures.achieved_rate_hz) : json_null());
    json_object_set_new(result, "sampled_ms", is_time ? json_thousandths(figures.sampled_ms) : json_null());
    if (mode_trigger(profile->mode) == TRIGGER_GROWTH) {
        json_object_set_new(result, "growth_bytes", json_integer(llround(figures.samples)));
        json_object_set_new(result, "net_growth_bytes", json_integer(profile->net_growth_bytes));
        json_object_set_new(result, "peak_growth_bytes", json_integer(profile->peak_growth_bytes));
    }
    if (mode_is_of_heap(profile->mode))
        json_object_update_new(result,
                               JSON_OBJECT_OF({"live_bytes", json_integer(llround(profile->heap.live_bytes))},
                                              {"peak_bytes", json_integer(llround(profile->heap.peak_bytes))},
                                              {"allocated_bytes", json_integer(llround(profile->heap.allocated_bytes))},
                                              {"heap_samples", json_of_count(profile->heap.sample_count)}));
    outputs_list_written(outputs, paths);
    json_object_set_new(result, "outputs", paths);
    json_object_update_new(result, events_json(profile, SIZE_MAX));
    message_json(result);
}
