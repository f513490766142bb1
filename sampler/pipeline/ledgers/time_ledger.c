#include "sampler/pipeline/ledgers/time_ledger.h"

#include <math.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"

/* A shortfall that has stood for this long is not just samples on their way. */
#define JUDGING_INTERVAL_NS (NS_PER_S / 2)

/* The allowance for chance grows with the samples, so an endless recording starts afresh after this many. */
#define MAX_OPEN_DUE 2000

#define NOTABLE_SHARE 0.02

void time_ledger_add(struct time_ledger *ledger, const struct event *event)
{
    if (event->type == EVENT_CAPTURE) {
        ledger->received += event->capture.weight;
    } else if (event->type == EVENT_REPEATS) {
        ledger->received += ARRAY_SUM(uint64_t, repeat, &event->repeats, repeat->weight);
    } else if (event->type == EVENT_GAP) {
        ledger->paused_weight += (double)event->gap.weight;
    }
}

static bool is_on_cpu_clock(const struct time_ledger *ledger)
{
    return mode_trigger(ledger->sampling->mode) == TRIGGER_CPU_TIMER;
}

static double samples_in(const struct time_ledger *ledger, uint64_t duration_ns)
{
    return (double)duration_ns * ledger->sampling->rate_hz / (double)NS_PER_S;
}

/* The rate above which the kernel stops our timers, if we are above it; else 0. The kernel lowers it by itself. */
static double exceeded_rate_hz(const struct time_ledger *ledger)
{
    const double timer_excess = 1.1;
    if (!ledger->is_ebpf || !is_on_cpu_clock(ledger))
        return 0;
    AUTO_FREE char *text = file_read(NULL, "/proc/sys/kernel/perf_event_max_sample_rate");
    double limit_hz = text ? strtod(text, NULL) : 0;
    return limit_hz < ledger->sampling->rate_hz * timer_excess ? limit_hz : 0;
}

/* How far a backend that misses nothing may fall short of `due`. */
static double allowance(const struct time_ledger *ledger, double due)
{
    /* A thread may end between being counted and being swept. */
    const double rounding = 2;
    if (!is_on_cpu_clock(ledger))
        return rounding;
    /* A running thread's CPU time is up to a scheduler tick stale, and it has used some since its last sample. */
    double unpaid = rounding + samples_in(ledger, BACKEND_MIN_GAP_NS) + due / 100;
    /* A timer that runs by itself hits or misses each burst of work by chance. */
    const double deviations = 3;
    return ledger->is_ebpf && !exceeded_rate_hz(ledger) ? unpaid + deviations * sqrt(due) : unpaid;
}

static char *describe_cause(const struct time_ledger *ledger, double lost)
{
    if (2 * ledger->paused_weight > lost)
        return must_strdup("perfspy was stopped, or got no CPU, for a time");
    if (!is_on_cpu_clock(ledger))
        return must_strdup("threads changed or ended before they could be read");
    if (!ledger->is_ebpf)
        return must_strdup("ptrace misses work that is over before it can stop the thread. The eBPF backend sees it");
    double limit_hz = exceeded_rate_hz(ledger);
    if (limit_hz)
        return must_format("the kernel allows only %.0f samples a second (kernel.perf_event_max_sample_rate). "
                           "Use a lower --rate",
                           limit_hz);
    return must_strdup("the kernel charged it to the target at moments when our timer did not find it running");
}

static void count_lost(struct time_ledger *ledger, double lost, double due)
{
    ledger->profile->tallies[TALLY_LOST] += (uint64_t)lost;
    if (lost < NOTABLE_SHARE * due)
        return;
    /* A figure for each segment would make as many notes. */
    AUTO_FREE char *share =
        ledger->sampling->is_endless ? must_strdup("Some") : must_format("%.0f%%", 100 * fmin(lost / due, 1));
    AUTO_FREE char *cause = describe_cause(ledger, lost);
    profile_add_passing_note(ledger->profile, "%s of the %s is in no sample, and is counted as lost: %s.", share,
                             is_on_cpu_clock(ledger) ? "CPU time" : "threads' time", cause);
}

void time_ledger_settle(struct time_ledger *ledger, const struct backend_progress *progress, bool is_last)
{
    const struct sampling *sampling = ledger->sampling;
    bool is_certain = is_last || ledger->paused_weight;
    if (mode_weighs_bytes(sampling->mode) || sampling->is_single_sweep ||
        (!is_certain && progress->settled_ns < ledger->judged_ns + JUDGING_INTERVAL_NS))
        return;
    double due = is_on_cpu_clock(ledger) ? samples_in(ledger, progress->used_cpu_ns) : (double)progress->swept_weight;
    double open_due = due - ledger->closed_due;
    double shortfall = due - ledger->written_off -
                       (double)(ledger->received + progress->tallies[TALLY_LOST] + progress->passed_over_weight);
    shortfall -= is_last ? 0 : (double)progress->pending_weight;
    double standing = round(is_certain ? shortfall : fmin(shortfall, ledger->earlier_short));
    bool is_lost = standing > allowance(ledger, open_due);
    if (is_lost)
        count_lost(ledger, standing, open_due);
    /* An excess is put down to chance too, or it would hide a later loss. */
    if (is_lost || open_due > MAX_OPEN_DUE) {
        standing = is_on_cpu_clock(ledger) || is_lost ? standing : fmin(standing, 0);
        ledger->written_off += standing;
        ledger->closed_due = due;
        shortfall -= standing;
    }
    ledger->earlier_short = shortfall;
    ledger->judged_ns = progress->settled_ns;
    ledger->paused_weight = 0;
}
