/* Finds who holds a lock that records no owner: the thread that next wakes one of its sleepers. That is known only
 * afterwards, so while such a lock has sleepers, this remembers what every thread was doing. It enters the held time
 * and the long holds in the profile, and hands the holder's samples back. */
#pragma once

#include "sampler/pipeline/locks/thread_history.h"

struct lock_ledger;

/* Why a time for which a lock had waiters is in nobody's samples. */
enum lapse {
    LAPSE_HANDING_OVER,
    LAPSE_NOT_RELEASED,
    LAPSE_NOT_SAMPLED,
    LAPSE_FORGOTTEN,
    LAPSE_COUNT
};

/* All zeros follows nothing. */
struct releasers {
    bool is_on; /* The backend reports wakes, and holders are wanted. */
    struct lock_mailbox *mailbox;
    struct thread_history history;
    struct map contentions; /* By the lock's serial. */
    uint64_t last_serial;
    struct map strangers; /* By pid and tid: the profile's entry, plus one, for a holder that is not in the target. */

    /* Since the last notes. */
    struct map totals;  /* By lock: see releaser_notes.h. */
    pid_t outsider_pid; /* Of a releaser that is not in the target, or 0. */
};

void releasers_deinit(struct releasers *releasers);
void releasers_renumber(struct releasers *releasers, struct copier *copier);

/* Whether the stack of a thread in that state may turn out to be a holder's. */
bool releasers_need_stack(const struct lock_ledger *ledger, const struct process_image *image, enum thread_state state);

/* Takes each thread at each sweep. `index` is that of the sample in the profile, plus one; or 0. */
void releasers_see_thread(struct lock_ledger *ledger, struct process_image *image, pid_t tid,
                          const struct known_thread *thread, const struct sample *sample, uint32_t index);

/* A sample of a lock's holder, found in hindsight. */
struct holder_sample {
    struct sample sample; /* Without its thread and stack. */
    struct made_stack stack;
    uint32_t index; /* As releasers_see_thread() was told, or 0 if the profile no longer has it. */
};

typedef ARRAY(struct holder_sample) holder_sample_list;

/* For an EVENT_WAKE. Returns samples of the waker, whose process is known if there are any. The caller frees them. */
holder_sample_list releasers_see_wake(struct lock_ledger *ledger, const struct event *event);

/* Adds the holds that go on at a cut to the profile's `open_holds`. */
void releasers_cut(struct lock_ledger *ledger, uint64_t ts_ns);

/* Gives up on the releases that have not come by the end of the recording. */
void releasers_stop(struct lock_ledger *ledger);
