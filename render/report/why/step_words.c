#include "render/report/why/step_words.h"

#include "base/memory.h"
#include "profile/names/identity.h"
#include "render/report/locks_report.h"
#include "render/report/why/words.h"

#define NOTABLE_SHARE 0.1 /* Of a cause, for its time without a CPU to be mentioned. */

char *step_words_thread(const struct profile *profile, uint32_t id, int32_t home_pid)
{
    const struct thread *thread = &profile->threads.items[id];
    return words_for_thread(profile_string(profile, thread->name), thread->pid, thread->tid, home_pid);
}

char *step_words_object(const struct profile *profile, const struct chain_step *step)
{
    const char *noun = wait_traits(step->link.via)->noun;
    if (step->lock == LOCK_NONE)
        return must_format("on %s, ", noun);
    if (locks_is_main_gil(profile, step->lock))
        return must_strdup("on the GIL, ");
    return must_format("on %s (%s), ", noun, profile_lock_name(profile, step->lock));
}

static char *describe_place(const struct naming *naming, const struct chain_step *step, bool is_merged)
{
    const struct profile *profile = naming->names.profile;
    if (is_merged &&
        (step->own_stack == STACK_EMPTY || identity_is_runtime(profile, profile_leaf(profile, step->own_stack))))
        return must_strdup("in several functions");
    CLEANUP(code_place_deinit) struct code_place place;
    code_place_init(&place, naming, step->own_stack);
    return must_format("%s %s", is_merged ? "in or under" : "in", place.function);
}

char *step_words_activity(const struct naming *naming, const struct cause *cause, const struct chain_step *step)
{
    static const char *const awake[THREAD_STATE_COUNT] = {
        [THREAD_RUNNING] = "running", [THREAD_RUNNABLE] = "waiting for a CPU", [THREAD_STOPPED] = "stopped"};
    AUTO_FREE char *where = describe_place(naming, step, cause->is_merged && step == cause_last_step(cause));
    if (step->link.type == LINK_OUTSIDE)
        return must_format("asleep on %s %s", wait_traits(step->link.via)->noun, where);
    double queued = step == cause_last_step(cause) ? (double)cause->runnable_ns / (double)cause->waited_ns : 0;
    if (queued >= NOTABLE_SHARE && queued <= 1 - NOTABLE_SHARE)
        return must_format("running %s (%.0f%% of it waiting for a CPU)", where, 100 * queued);
    return must_format("%s %s", step->link.type == LINK_NONE ? awake[step->state] : "which waited", where);
}

const char *step_words_evidence(const struct wait_link *link)
{
    return link->evidence == EVIDENCE_OWNER ? "[owner]" : "[releaser]";
}

char *step_words_end(const struct profile *profile, const struct cause *cause, int32_t home_pid)
{
    const struct wait_link *link = &cause_last_step(cause)->link;
    if (cause->is_cycle) {
        AUTO_FREE char *name = step_words_thread(profile, profile->samples.items[link->sample].thread, home_pid);
        return must_format("for %s again: %s  %s", name, cause_is_deadlock(cause) ? "a deadlock" : "a cycle of waits",
                           step_words_evidence(link));
    }
    if (link->type == LINK_NOT_SAMPLED) {
        const struct wake *wake = link->wake;
        AUTO_FREE char *name =
            words_for_thread(profile_string(profile, wake->waker_name), wake->waker_pid, wake->waker_tid, home_pid);
        return must_format("for %s, which was not sampled  %s", name, step_words_evidence(link));
    }
    if (link->type == LINK_HANDING_OVER)
        return must_strdup(FRAME_NAME_HANDING_OVER " from one thread to the next");
    if (link->type == LINK_NOT_ENDED)
        return must_strdup("cause unknown: the wait had not ended");
    return cause_is_cut_short(cause) ? must_strdup("cause unknown") : NULL;
}
