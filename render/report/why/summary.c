/* Says what the chains leave open, why, and how to find it out. */
#include <inttypes.h>

#include "base/text.h"
#include "render/report/why/why_report.h"
#include "render/report/why/words.h"

enum {
    MAX_NAMED = 4
};

/* Less of the whole than this is what the end of any recording, or a thread's first moments, leave unexplained. */
#define ADVICE_SHARE 0.02

struct amount {
    uint64_t ns;
    uint32_t id;
};

typedef ARRAY(struct amount) amount_list;

static int compare_amounts(const void *first, const void *second)
{
    const struct amount *a = first, *b = second;
    return COMPARE(b->ns, a->ns) ?: COMPARE(a->id, b->id);
}

/* The sums, which are by id, from the largest. */
static amount_list rank(const struct map *sums)
{
    amount_list amounts = {0};
    MAP_EACH(entry, sums) {
        ARRAY_PUSH(&amounts, (struct amount){entry->value, (uint32_t)entry->key});
    }
    ARRAY_SORT(&amounts, compare_amounts);
    return amounts;
}

static bool deserves_advice(const struct findings *findings, uint64_t ns)
{
    return ns && (double)ns >= ADVICE_SHARE * (double)findings->causes.explained_ns;
}

static void add_total(char **text, const struct findings *findings)
{
    const struct causes *causes = &findings->causes;
    if (causes->explained_ns)
        must_append(text, "Shares are of %s: %s.\n", words_for_time(causes->explained_ns).text,
                    findings->is_chosen ? "all the time of what was chosen"
                                        : "the waits for locks and semaphores, over all threads");
    else if (findings->is_chosen || !causes->total_ns)
        must_append(text, "Nothing to explain: there are no samples%s.\n",
                    findings->is_chosen ? " of what was chosen" : "");
    else
        must_append(text,
                    "Nothing to explain: no sample found a thread waiting for a lock or a semaphore.\n"
                    "  Rare, brief waits may need a longer run or a higher --rate.%s\n",
                    findings->profile->has_process_roots ? "" : " If children do the work, add -s.");
}

static void add_unknown(char **text, const struct findings *findings)
{
    uint64_t not_ended_ns = 0, unseen_ns = 0, owners_ns = 0;
    ARRAY_EACH(cause, &findings->causes.items) {
        if (cause_is_cut_short(cause))
            *(cause_last_step(cause)->link.type == LINK_NOT_ENDED ? &not_ended_ns : &unseen_ns) += cause->waited_ns;
        if (cause_class(cause) == CAUSE_KNOWN && cause->steps.items[0].link.evidence == EVIDENCE_OWNER)
            owners_ns += cause->waited_ns;
    }
    uint64_t unknown_ns = findings->class_ns[CAUSE_UNKNOWN], partly_ns = not_ended_ns + unseen_ns - unknown_ns;
    if (unknown_ns || partly_ns) {
        must_append(text, "Unknown: %s", words_for_time(unknown_ns).text);
        if (partly_ns)
            must_append(text, ", and the end of the chain for %s more", words_for_time(partly_ns).text);
        must_append(text, ".\n");
    }
    if (!findings->profile->has_wakes) {
        must_append(text,
                    "Wakes were not recorded. Locks that name their owner, and /proc/locks, explained %s.\n"
                    "  Other locks, semaphores, conditions, pipes, sockets and signals need eBPF: record as root, with "
                    "--backend ebpf.\n",
                    words_for_time(owners_ns).text);
        return;
    }
    if (not_ended_ns)
        must_append(text, "  %s is in waits that had not ended, and so have no releaser yet.%s\n",
                    words_for_time(not_ended_ns).text,
                    deserves_advice(findings, not_ended_ns) ? " Record until they end." : "");
    if (unseen_ns)
        must_append(text, "  %s is in waits that timed out, or whose waker is not known.\n",
                    words_for_time(unseen_ns).text);
}

static void add_waker(char **text, const struct profile *profile, const struct wake *wake, uint64_t ns)
{
    AUTO_FREE char *name =
        words_for_thread(profile_string(profile, wake->waker_name), wake->waker_pid, wake->waker_tid, 0);
    AUTO_FREE char *printable = text_printable(name);
    must_append(text, "Not sampled: %s, behind %s. ", printable, words_for_time(ns).text);
    if (!wake->waker_pid)
        must_append(text, "Run perfspy on the host to include it.\n");
    else if (ARRAY_ANY(thread, &profile->threads, thread->pid == wake->waker_pid))
        must_append(text, "It had not started at those moments, or its samples were lost or filtered out.\n");
    else
        must_append(text, "To include it, add -p %d, or -s if the target started it.\n", wake->waker_pid);
}

static void add_unsampled_wakers(char **text, const struct findings *findings)
{
    CLEANUP(map_deinit) struct map sums = {0};
    CLEANUP(map_deinit) struct map wakes = {0};
    ARRAY_EACH(cause, &findings->causes.items) {
        const struct wait_link *link = &cause_last_step(cause)->link;
        if (link->type != LINK_NOT_SAMPLED)
            continue;
        uint32_t pid = (uint32_t)link->wake->waker_pid;
        map_increase(&sums, pid, cause->waited_ns);
        if (!map_get_pointer(&wakes, pid))
            map_put_pointer(&wakes, pid, (void *)link->wake);
    }
    AUTO_FREE amount_list wakers = rank(&sums);
    ARRAY_KEEP(waker, &wakers, deserves_advice(findings, waker->ns));
    for (size_t i = 0; i < wakers.count && i < MAX_NAMED; i++)
        add_waker(text, findings->profile, map_get_pointer(&wakes, wakers.items[i].id), wakers.items[i].ns);
    uint64_t rest_ns = 0;
    MAP_EACH(entry, &sums) {
        rest_ns += entry->value;
    }
    for (size_t i = 0; i < wakers.count && i < MAX_NAMED; i++)
        rest_ns -= wakers.items[i].ns;
    if (rest_ns)
        must_append(text, "Not sampled: %s wakers, behind %s. --limit all names them.\n",
                    wakers.count ? "other" : "some", words_for_time(rest_ns).text);
}

/* Such a wait can be joined only to its own waker. */
static void add_unnamed_locks(char **text, const struct findings *findings)
{
    uint64_t ns = 0;
    ARRAY_EACH(cause, &findings->causes.items) {
        const struct chain_step *step = &cause->steps.items[0];
        if (step->link.type == LINK_THREAD && step->link.via == WAIT_LOCK && step->lock == LOCK_NONE)
            ns += cause->waited_ns;
    }
    if (deserves_advice(findings, ns))
        must_append(text,
                    "Unsure: for %s the lock is not known, so the waker is blamed, and other holders may be missed.\n",
                    words_for_time(ns).text);
}

/* A thread that slept throughout is more likely idle than slow, so those that also did something come first. */
static void add_thread_names(char **text, const struct findings *findings)
{
    const struct profile *profile = findings->profile;
    CLEANUP(map_deinit) struct map sums = {0};
    AUTO_FREE uint32_t *stacks = must_zalloc((profile->threads.count + 1) * sizeof *stacks);
    ARRAY_EACH(sample, &profile->samples) {
        if (TAKE_VALUE(stacks[sample->thread], sample->stack + 1) != sample->stack + 1)
            map_increase(&sums, profile->threads.items[sample->thread].name, 1);
    }
    ARRAY_EACH(wake, &profile->wakes) {
        map_increase(&sums, profile->threads.items[wake->thread].name, 1);
    }
    AUTO_FREE amount_list names = rank(&sums);
    for (size_t i = 0; i < names.count && i < MAX_NAMED; i++) {
        AUTO_FREE char *name = text_printable(profile_string(profile, names.items[i].id));
        must_append(text, "%s%s", i ? ", " : " Threads: ", name);
    }
    must_append(text, "%s\n", names.count > MAX_NAMED ? ", …" : names.count ? "." : "");
}

static void add_left_out(char **text, const struct findings *findings)
{
    CLEANUP(map_deinit) struct map sums = {0};
    for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
        map_increase(&sums, kind, wait_traits(kind)->is_lock_like ? 0 : findings->causes.left_out_ns[kind]);
    AUTO_FREE amount_list kinds = rank(&sums);
    if (!kinds.count)
        return;
    for (size_t i = 0; i < kinds.count; i++)
        must_append(text, "%s%s on %s",
                    i ? ", " : "Left out, as idle threads wait there too: ", words_for_time(kinds.items[i].ns).text,
                    wait_traits(kinds.items[i].id)->noun);
    must_append(text, ".\n  --thread NAME or --span NAME explains every kind of wait.");
    add_thread_names(text, findings);
}

char *why_summarize(const struct findings *findings)
{
    char *text = NULL;
    add_total(&text, findings);
    add_unknown(&text, findings);
    add_unsampled_wakers(&text, findings);
    add_unnamed_locks(&text, findings);
    add_left_out(&text, findings);
    uint64_t lost = findings->profile->tallies[TALLY_LOST];
    if (lost)
        must_append(&text, "Lost: %" PRIu64 " sample%s in the whole recording. A lower --rate loses fewer.\n", lost,
                    lost == 1 ? "" : "s");
    return text;
}
