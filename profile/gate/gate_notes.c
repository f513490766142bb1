#include "profile/gate/gate_notes.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

#define NOTEWORTHY_FAULT_SHARE 0.01

#define ADD_NOTE(comparison, ...) ARRAY_PUSH(&(comparison)->notes, must_format(__VA_ARGS__))

bool gate_notes_check_evidence(struct comparison *comparison)
{
    if (comparison->old_runs < 2 || comparison->new_runs < 2)
        ADD_NOTE(comparison, "It takes two runs of each side to tell a change from noise. Use --runs 10.");
    else if (comparison->old_ms == 0 && comparison->new_ms == 0)
        ADD_NOTE(comparison, "Neither side has any samples. Give the command more work to do, or if it mostly "
                             "sleeps, use --idle.");
    else
        return true;
    return false;
}

static void explain_doubt(struct comparison *comparison, const struct pace *pace, enum doubt doubt)
{
    const char *advice = comparison->is_interleaved ? "Use more --runs, a longer command or a quieter machine."
                                                    : "Use more --runs, a longer command, or --against.";
    if (!comparison->is_interleaved && !pace->is_same_cpu)
        advice = "Make the baseline on the machine that checks, or use --against.";
    if (doubt == DOUBT_UNPROVEN_MACHINE && pace->general.is_split)
        ADD_NOTE(comparison, "Most functions took longer. The machine may be the cause, but time off the CPU need not "
                             "follow its pace. Use --against.");
    else if (doubt == DOUBT_UNPROVEN_MACHINE)
        ADD_NOTE(comparison,
                 "Most functions took longer, and nothing tells whether the machine or the program is the cause. Use "
                 "--against, or measure the %s again with this perfspy, and with no --duration that cuts a run short.",
                 pace->matching->snapshots[SIDE_OLD]->calibrations.count ? "new build" : "old build");
    else if (doubt == DOUBT_SUSPECT)
        ADD_NOTE(comparison, "%s looks slower, but the runs vary too much to be sure. %s",
                 comparison->changes.items[0].function, advice);
    else if (doubt == DOUBT_NOISY_WHOLE)
        ADD_NOTE(comparison, "The runs cannot rule out that every function grew by %.0f%%. %s",
                 gate_excluded_general_pct(comparison, pace), advice);
    else
        ADD_NOTE(comparison,
                 "The runs vary too much, or have too few samples, to show that a function grew by %.0f%%. %s",
                 gate_needed_detectable_pct(comparison), advice);
}

/* Never "-0.0". */
static double rounded_pct(double log_ratio)
{
    return round(1000 * expm1(log_ratio)) / 10 + 0.0;
}

static void explain_pace(struct comparison *comparison, const struct pace *pace)
{
    const struct general_change *general = &pace->general;
    if (pace->is_calibrated)
        ADD_NOTE(
            comparison,
            "By perfspy's own loops, the machine changed times by %+.1f%% against the baseline. That alone is taken "
            "out of each change.",
            rounded_pct(general->machine));
    else if (general->is_split && pace->weight > 0)
        ADD_NOTE(
            comparison,
            "Against the baseline, most functions' times changed by %+.1f%%, which is taken out of each change. By "
            "perfspy's own loops, the machine accounts for %+.1f%%, give or take %.1f points.",
            rounded_pct(pace->shift), rounded_pct(general->machine), rounded_pct(2 * general->program.error));
    else if (pace->weight > 0)
        ADD_NOTE(comparison,
                 "Against the baseline, most functions' times changed by %+.1f%%, which is taken out of each change. "
                 "One side has no measure of the machine's pace, so a general slowdown can only be inconclusive.",
                 rounded_pct(pace->shift));
    else
        ADD_NOTE(comparison, "Too few functions changed alike to tell the machine's speed from the program's, so times "
                             "are compared as measured, with a wider margin. --against needs no such margin.");
    if (!pace->is_same_cpu)
        ADD_NOTE(comparison,
                 "The baseline is from another CPU (%s), which favours other functions, so the margins are wider.",
                 pace->matching->snapshots[SIDE_OLD]->facts.cpu);
}

static void report_outliers(struct comparison *comparison)
{
    const char *first = NULL;
    size_t count = 0;
    ARRAY_EACH(change, &comparison->changes) {
        if (change->has_outlier && !count++)
            first = change->function;
    }
    if (first)
        ADD_NOTE(comparison,
                 "In a few runs, %s%s took far longer than in the rest. Such a run counts as the slowest of the rest, "
                 "which hides a slowdown that strikes one run in ten or fewer.",
                 first, count > 1 ? " and others" : "");
}

static void report_faults(struct comparison *comparison, const struct snapshot *snapshot, const char *side)
{
    double samples = snapshot_sample_count(snapshot);
    double lost = (double)snapshot->lost, truncated = (double)snapshot->truncated, guessed = (double)snapshot->guessed;
    if (lost + truncated + guessed > NOTEWORTHY_FAULT_SHARE * samples)
        ADD_NOTE(comparison, "The %s runs have %.0f samples: %.0f more were lost, %.0f truncated and %.0f guessed.",
                 side, samples, lost, truncated, guessed);
}

void gate_notes_add(struct comparison *comparison, const struct snapshot *before, const struct snapshot *after,
                    const struct pace *pace, enum doubt doubt)
{
    if (comparison->verdict == VERDICT_INCONCLUSIVE)
        explain_doubt(comparison, pace, doubt);
    if (!comparison->is_interleaved)
        explain_pace(comparison, pace);
    report_outliers(comparison);
    if (strcmp(before->facts.options, after->facts.options) != 0)
        ADD_NOTE(comparison, "The options differ: the baseline has '%s', and the new runs '%s'.", before->facts.options,
                 after->facts.options);
    if (strcmp(before->facts.backend, after->facts.backend) != 0)
        ADD_NOTE(comparison, "The baseline was sampled with %s, and the new runs with %s.", before->facts.backend,
                 after->facts.backend);
    report_faults(comparison, before, "old");
    report_faults(comparison, after, "new");
    bool has_merged = comparison->sides[SIDE_OLD].functions.count < before->functions.count ||
                      comparison->sides[SIDE_NEW].functions.count < after->functions.count;
    if (has_merged && (before->has_short_names || after->has_short_names))
        ADD_NOTE(comparison, "A snapshot of version 1 has no folders, so functions with one name are compared as their "
                             "sum. Measure it again to tell them apart.");
}
