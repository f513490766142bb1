#include "cmd/session/summary_memory.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "render/number.h"

static struct number_text tally_size(const struct profile *profile, enum tally tally)
{
    return number_of_bytes((double)profile->tallies[tally]);
}

void summary_memory_print(const struct profile *profile)
{
    const uint64_t *tallies = profile->tallies;
    AUTO_FREE char *guessed =
        tallies[TALLY_GUESSED] ? must_format(", %s guessed", tally_size(profile, TALLY_GUESSED).text) : NULL;
    message_print("%s of growth in %.2f s: %s lost, %s truncated, %s unnamed%s",
                  number_of_bytes(profile_total_weight(profile)).text, (double)profile->duration_ns / NS_PER_S,
                  tally_size(profile, TALLY_LOST).text, tally_size(profile, TALLY_TRUNCATED).text,
                  tally_size(profile, TALLY_UNNAMED).text, guessed ? guessed : "");
    if (tallies[TALLY_LATE_TICKS] || tallies[TALLY_RESTARTED_CALLS])
        message_detail("late ticks: %" PRIu64 "; restarted system calls: %" PRIu64, tallies[TALLY_LATE_TICKS],
                       tallies[TALLY_RESTARTED_CALLS]);
    message_detail("net of what was freed: %s%s at the end, +%s at the peak; perfspy itself used %.0f ms",
                   profile->net_growth_bytes > 0 ? "+" : "", number_of_bytes((double)profile->net_growth_bytes).text,
                   number_of_bytes((double)profile->peak_growth_bytes).text,
                   (double)clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_MS);
}

void summary_memory_explain_empty(struct profile *profile, const struct sampling_settings *sampling)
{
    if (sampling->thread_globs.count)
        profile_add_note(profile, "No growth: no thread that matches --thread made memory resident. Use --threads to "
                                  "see their names.");
    else if (profile->tallies[TALLY_LOST])
        profile_add_note(profile, "No growth has a stack: all %s were lost. Try the other --backend.",
                         tally_size(profile, TALLY_LOST).text);
    else
        profile_add_note(profile,
                         "No growth: the target made no more memory resident. What it had already, or used again, does "
                         "not count.%s",
                         sampling->subprocesses ? "" : " If its children do the work, add --subprocesses.");
}
