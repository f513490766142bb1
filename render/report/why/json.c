/* The findings for scripts. docs/why.md lists the keys. */
#include "render/report/why/why_report.h"

static json_t *lock_json(const struct profile *profile, const struct chain_step *step)
{
    return json_of_text(step->lock == LOCK_NONE ? NULL : profile_lock_name(profile, step->lock));
}

static json_t *thread_json(const struct findings *findings, const struct chain_step *step)
{
    const struct thread *thread = &findings->profile->threads.items[step->thread];
    return JSON_OBJECT_OF({"pid", json_integer(thread->pid)}, {"tid", json_integer(thread->tid)},
                          {"thread", json_of_string(findings->profile, thread->name)},
                          {"thread_count", json_of_count(step->thread_count)},
                          {"state", json_string(thread_state_name(step->state))},
                          {"stack", json_of_stack(&findings->naming.names, step->stack, &findings->naming.view)});
}

static json_t *unsampled_json(const struct profile *profile, const struct wake *wake)
{
    return JSON_OBJECT_OF({"pid", json_integer(wake->waker_pid)}, {"tid", json_integer(wake->waker_tid)},
                          {"thread", json_of_string(profile, wake->waker_name)}, {"thread_count", json_integer(1)},
                          {"state", json_string("unknown")}, {"stack", json_array()});
}

static json_t *handing_over_json(const struct profile *profile, const struct chain_step *waiter)
{
    return JSON_OBJECT_OF({"pid", json_integer(profile->threads.items[waiter->thread].pid)}, {"tid", json_integer(0)},
                          {"thread", json_string(FRAME_NAME_HANDING_OVER)}, {"thread_count", json_integer(0)},
                          {"state", json_string("unknown")}, {"stack", json_pack("[s]", FRAME_NAME_HANDING_OVER)});
}

/* `link` describes a thread, and gains how `waiter` waited for it. */
static void add_link(json_t *chain, const struct profile *profile, const struct chain_step *waiter, json_t *link)
{
    json_object_set_new(link, "via", json_string(wait_kind_name(waiter->link.via)));
    json_object_set_new(link, "lock", lock_json(profile, waiter));
    json_object_set_new(link, "evidence", json_string(waiter->link.evidence == EVIDENCE_OWNER ? "owner" : "releaser"));
    json_array_append_new(chain, link);
}

static json_t *chain_json(const struct findings *findings, const struct cause *cause)
{
    const struct profile *profile = findings->profile;
    const struct chain_step *last = cause_last_step(cause);
    json_t *chain = json_array();
    for (const struct chain_step *waiter = cause->steps.items; waiter < last; waiter++)
        add_link(chain, profile, waiter, thread_json(findings, waiter + 1));
    if (last->link.type == LINK_NOT_SAMPLED)
        add_link(chain, profile, last, unsampled_json(profile, last->link.wake));
    else if (last->link.type == LINK_HANDING_OVER)
        add_link(chain, profile, last, handing_over_json(profile, last));
    else if (cause->steps.count == 1)
        add_link(chain, profile, last, thread_json(findings, last));
    return chain;
}

static const char *name_end(const struct cause *cause)
{
    const struct chain_step *last = cause_last_step(cause);
    if (cause->is_cycle)
        return cause_is_deadlock(cause) ? "deadlock" : "cycle";
    switch (last->link.type) {
    case LINK_NONE:
        return thread_state_name(last->state);
    case LINK_OUTSIDE:
        return wait_kind_name(last->link.via);
    case LINK_NOT_SAMPLED:
        return "not-sampled";
    case LINK_HANDING_OVER:
        return "handing-over";
    case LINK_NOT_ENDED:
        return "not-ended";
    default:
        return "unknown";
    }
}

static json_t *cause_json(const struct findings *findings, const struct cause *cause)
{
    const struct chain_step *victim = &cause->steps.items[0];
    enum cause_class class = cause_class(cause);
    bool is_partial = cause_is_cut_short(cause) || cause_last_step(cause)->link.type == LINK_NOT_SAMPLED;
    return JSON_OBJECT_OF({class == CAUSE_OWN ? "time_ms" : "waited_ms", json_of_ms(cause->waited_ns)},
                          {"victim", thread_json(findings, victim)},
                          {"chain", class == CAUSE_KNOWN ? chain_json(findings, cause) : NULL},
                          {"via", class == CAUSE_UNKNOWN ? json_string(wait_kind_name(victim->link.via)) : NULL},
                          {"lock", class == CAUSE_UNKNOWN ? lock_json(findings->profile, victim) : NULL},
                          {"end", json_string(name_end(cause))},
                          {"runnable_ms", class == CAUSE_KNOWN ? json_of_ms(cause->runnable_ns) : NULL},
                          {"is_partial", class == CAUSE_KNOWN ? json_boolean(is_partial) : NULL},
                          {"is_merged", json_boolean(cause->is_merged)});
}

static json_t *causes_json(const struct findings *findings, enum cause_class class, size_t limit)
{
    json_t *list = json_array();
    ARRAY_EACH(cause, &findings->causes.items) {
        if (cause_class(cause) == class && json_array_size(list) < limit)
            json_array_append_new(list, cause_json(findings, cause));
    }
    return list;
}

static json_t *left_out_json(const struct causes *causes)
{
    json_t *kinds = json_object();
    for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
        if (causes->left_out_ns[kind] && !wait_traits(kind)->is_lock_like)
            json_object_set_new(kinds, wait_kind_name(kind), json_of_ms(causes->left_out_ns[kind]));
    return kinds;
}

json_t *why_json(const struct findings *findings, size_t limit)
{
    return JSON_OBJECT_OF(
        {"waited_ms", json_of_ms(findings_waited_ns(findings))},
        {"unknown_ms", json_of_ms(findings->class_ns[CAUSE_UNKNOWN])},
        {"own_ms", json_of_ms(findings->class_ns[CAUSE_OWN])}, {"total_ms", json_of_ms(findings->causes.total_ns)},
        {"left_out_ms", left_out_json(&findings->causes)}, {"has_wakes", json_boolean(findings->profile->has_wakes)},
        {"causes", causes_json(findings, CAUSE_KNOWN, limit)}, {"unknown", causes_json(findings, CAUSE_UNKNOWN, limit)},
        {"own", causes_json(findings, CAUSE_OWN, limit)});
}
