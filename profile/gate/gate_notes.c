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

static void explain_doubt(struct comparison *comparison, const struct pace *pace)
{
    const char *advice = comparison->is_interleaved ? "Use more --runs, a longer command or a quieter machine."
                                                    : "Use more --runs, a longer command, or --against.";
    if (!comparison->is_interleaved && !pace->is_same_cpu)
        advice = "Make the baseline on the machine that checks, or use --against.";
    const struct change *first = comparison->changes.items;
    if (first && first->finding == FINDING_SUSPECT)
        ADD_NOTE(comparison, "%s looks slower, but the runs vary too much to be sure. %s", first->function, advice);
    else
        ADD_NOTE(comparison,
                 "The runs vary too much, or have too few samples, to show that a function grew by %.0f%%. %s",
                 gate_needed_detectable_pct(comparison), advice);
}

static void explain_pace(struct comparison *comparison, const struct pace *pace)
{
    if (pace->weight == 0)
        ADD_NOTE(comparison, "Too few functions changed alike to tell the machine's speed from the program's, so times "
                             "are compared as measured, with a wider margin. --against needs no such margin.");
    else
        ADD_NOTE(comparison,
                 "Against the baseline, most functions' times changed by %+.1f%%. That is put down to the machine's "
                 "speed, and taken out of each change. It hides a change that slows most functions alike, which "
                 "--against would see.",
                 round(10 * comparison->machine_pct) / 10 + 0.0);
    if (!pace->is_same_cpu)
        ADD_NOTE(comparison,
                 "The baseline is from another CPU (%s), which favours other functions, so the margins are wider.",
                 pace->matching->snapshots[SIDE_OLD]->facts.cpu);
}

static void report_wild_runs(struct comparison *comparison)
{
    const char *first = NULL;
    size_t count = 0;
    ARRAY_EACH(change, &comparison->changes) {
        if (change->has_wild_run && !count++)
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
    double samples = snapshot_total_ms(snapshot) * (double)snapshot->run_count * snapshot->rate_hz / 1000;
    double lost = (double)snapshot->lost, truncated = (double)snapshot->truncated, guessed = (double)snapshot->guessed;
    if (lost + truncated + guessed > NOTEWORTHY_FAULT_SHARE * samples)
        ADD_NOTE(comparison, "The %s runs have %.0f samples: %.0f more were lost, %.0f truncated and %.0f guessed.",
                 side, samples, lost, truncated, guessed);
}

void gate_notes_add(struct comparison *comparison, const struct pace *pace)
{
    const struct snapshot *before = pace->matching->snapshots[SIDE_OLD], *after = pace->matching->snapshots[SIDE_NEW];
    if (comparison->verdict == VERDICT_INCONCLUSIVE)
        explain_doubt(comparison, pace);
    if (!comparison->is_interleaved)
        explain_pace(comparison, pace);
    report_wild_runs(comparison);
    if (strcmp(before->facts.options, after->facts.options) != 0)
        ADD_NOTE(comparison, "The options differ: the baseline has '%s', and the new runs '%s'.", before->facts.options,
                 after->facts.options);
    if (strcmp(before->facts.backend, after->facts.backend) != 0)
        ADD_NOTE(comparison, "The baseline was sampled with %s, and the new runs with %s.", before->facts.backend,
                 after->facts.backend);
    report_faults(comparison, before, "old");
    report_faults(comparison, after, "new");
}
