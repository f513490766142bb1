#include "cmd/summary.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/messages.h"

/* With fewer samples due than this, chance alone can give none. */
#define FEW_SAMPLES 5.0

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

void summary_explain_if_empty(struct profile *profile, const struct sampling_settings *sampling)
{
    struct figures figures = measure(profile);
    if (figures.samples > 0)
        return;
    if (profile->tallies[TALLY_LOST])
        profile_add_note(profile, "No samples: all of them were lost. Try a lower --rate.");
    else if (figures.duration_s * profile->rate_hz < FEW_SAMPLES)
        profile_add_note(profile, "No samples: the recording lasted only %.1f ms. Try a longer run or a higher --rate.",
                         figures.duration_s * 1000);
    else if (sampling->thread_globs.count)
        profile_add_note(profile, "No samples: no thread that matches --thread ran. Use --threads to see their names.");
    else if (figures.target_cpu_ms / 1000 * profile->rate_hz < FEW_SAMPLES)
        profile_add_note(profile, "No samples: the target was asleep or stopped, and only time on a CPU is sampled.%s",
                         sampling->subprocesses ? "" : " If its children do the work, add --subprocesses.");
    else
        profile_add_note(profile, "No samples, though the target used %.0f ms of CPU time. Try the other --backend.",
                         figures.target_cpu_ms);
}

static void print_figures(const struct profile *profile)
{
    struct figures figures = measure(profile);
    const uint64_t *tallies = profile->tallies;
    AUTO_FREE char *guessed =
        tallies[TALLY_GUESSED] ? must_format(", %" PRIu64 " guessed", tallies[TALLY_GUESSED]) : NULL;
    message_print("%.0f samples in %.2f s (%.1f a second): %" PRIu64 " lost, %" PRIu64 " truncated, %" PRIu64
                  " unnamed%s",
                  figures.samples, figures.duration_s, figures.achieved_rate_hz, tallies[TALLY_LOST],
                  tallies[TALLY_TRUNCATED], tallies[TALLY_UNNAMED], guessed ? guessed : "");
    if (tallies[TALLY_LATE_TICKS] || tallies[TALLY_RESTARTED_CALLS])
        message_detail("late ticks: %" PRIu64 "; restarted system calls: %" PRIu64, tallies[TALLY_LATE_TICKS],
                       tallies[TALLY_RESTARTED_CALLS]);
    AUTO_FREE char *whole =
        profile->target_cpu_ns ? must_format(" of the target's %.0f ms", figures.target_cpu_ms) : NULL;
    message_detail("they stand for %.0f ms%s of CPU time; perfspy itself used %.0f ms", figures.sampled_ms,
                   whole ? whole : "", figures.own_cpu_ms);
}

void summary_print(const struct profile *profile, const struct outputs *outputs, bool is_quiet)
{
    if (!is_quiet)
        print_figures(profile);
    else if (profile->tallies[TALLY_LOST])
        message_print("%" PRIu64 " samples were lost", profile->tallies[TALLY_LOST]);
    ARRAY_EACH(note, &profile->notes) {
        message_print("%s", profile_string(profile, *note));
    }
    ARRAY_EACH(output, &outputs->list) {
        if (!is_quiet && output->is_written && !output_file_is_stdout(output->file))
            message_print("wrote %s", output_file_path(output->file));
    }
}

static json_t *json_thousandths(double number)
{
    return json_real(round(number * 1000) / 1000);
}

void summary_print_json(const struct profile *profile, const struct outputs *outputs)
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
    json_t *result = json_object(), *paths = json_array(), *notes = json_array();
    json_object_set_new(result, "command", message_json_text(profile_string(profile, profile->command)));
    json_object_set_new(result, "backend", message_json_text(profile_string(profile, profile->backend)));
    json_object_set_new(result, "rate_hz", json_integer(profile->rate_hz));
    json_object_set_new(result, "achieved_rate_hz", json_thousandths(figures.achieved_rate_hz));
    json_object_set_new(result, "duration_s", json_thousandths(figures.duration_s));
    json_object_set_new(result, "samples", json_integer(llround(figures.samples)));
    for (int tally = 0; tally < TALLY_COUNT; tally++)
        json_object_set_new(result, tally_keys[tally], json_integer((json_int_t)profile->tallies[tally]));
    json_object_set_new(result, "sampled_ms", json_thousandths(figures.sampled_ms));
    json_object_set_new(result, "target_cpu_ms", json_thousandths(figures.target_cpu_ms));
    json_object_set_new(result, "own_cpu_ms", json_thousandths(figures.own_cpu_ms));
    ARRAY_EACH(output, &outputs->list) {
        if (output->is_written)
            json_array_append_new(paths, message_json_text(output_file_path(output->file)));
    }
    ARRAY_EACH(note, &profile->notes) {
        json_array_append_new(notes, message_json_text(profile_string(profile, *note)));
    }
    json_object_set_new(result, "outputs", paths);
    json_object_set_new(result, "notes", notes);
    message_json(result);
}
