#include "sampler/pipeline/segmenter.h"

#include <malloc.h>
#include <sys/param.h>

#include "profile/edit/cut.h"

/* A lock is reported missing only after this, as a launched command must first load its libraries. */
#define LOCK_PATIENCE_NS NS_PER_S

static void add_notes(struct pipeline *pipeline, uint64_t end_ns)
{
    struct profile *profile = pipeline->profile;
    lock_ledger_finish(&pipeline->ledger);
    advisor_add_notes(&pipeline->stacks.namer.advisor, profile, false);
    ARRAY_EACH(failure, &pipeline->selection.failures) {
        if (*failure && end_ns > profile->start_ns + LOCK_PATIENCE_NS)
            profile_add_passing_note(profile, "A lock is not being watched: %s.", (*failure)->message);
    }
}

static size_t count_ids(const struct profile *profile)
{
    return interner_count(&profile->strings) + interner_count(&profile->frames) + profile->stacks.count +
           profile->threads.count + profile->locks.count + profile->lock_sets.count;
}

/* After renumbering, each address must be named again. So it is put off until there is enough to gain, but not so long
 * that a flood of new names makes each cut slow. */
static void shrink(struct segmenter *segmenter, struct pipeline *pipeline, uint64_t end_ns)
{
    const size_t worthwhile_count = 4096, urgent_count = 1 << 18;
    bool is_due = end_ns >= segmenter->forgot_ns + pipeline->sampling->recall_ns, has_lost_modules = false;
    if (is_due) {
        /* A backend sends code again after `recall_ns`. Twice that allows for a capture that was slow in coming. */
        uint64_t stale_ns = end_ns - MIN(end_ns, 2 * pipeline->sampling->recall_ns);
        has_lost_modules = upkeep_forget_unused(&pipeline->upkeep, pipeline->modules, stale_ns);
        segmenter->forgot_ns = host_now_ns(pipeline->processes.host);
    }
    size_t limit = 2 * segmenter->kept_count + (is_due ? worthwhile_count : urgent_count);
    if (!has_lost_modules && count_ids(pipeline->profile) < limit)
        return;
    upkeep_renumber(&pipeline->upkeep, pipeline->profile);
    segmenter->kept_count = count_ids(pipeline->profile);
    /* Otherwise the holes that churn leaves in the heap stay resident, and ever more of them are touched. */
    malloc_trim(0);
}

bool segmenter_cut(struct segmenter *segmenter, struct pipeline *pipeline, uint64_t end_ns, bool has_stopped,
                   struct profile *segment)
{
    if (end_ns <= segmenter->start_ns)
        return false;
    MAP_EACH(entry, &pipeline->processes.images) {
        lock_ledger_settle(&pipeline->ledger, entry->pointer, end_ns);
    }
    releasers_cut(&pipeline->ledger, end_ns);
    EVENT_SOURCES_CALL(&pipeline->sources, cut, end_ns);
    pipeline->ledger.cut_ns = end_ns;
    add_notes(pipeline, end_ns);
    struct cut cut = {segmenter->start_ns, end_ns, segmenter->previous_end_ns, .is_last = has_stopped};
    profile_cut(pipeline->profile, &cut, segment);
    /* Over weeks, the wall clock may be set, or the machine sleep. */
    segment->wall_start_ns = pipeline->processes.host->clock_read_ns(CLOCK_REALTIME) -
                             (host_now_ns(pipeline->processes.host) - segment->start_ns);
    segmenter->start_ns = segmenter->previous_end_ns = end_ns;
    /* The counters of processes that have gone are not carried into the next segment. */
    ARRAY_KEEP(value, &pipeline->profile->counters,
               value->ts_ns > end_ns || process_table_find(&pipeline->processes, value->pid));
    shrink(segmenter, pipeline, end_ns);
    return true;
}
