/* Decides which tasks to read at each look, where there are too many to read them all.
 *
 * Each task's time is cut into windows of some looks. It is read at one look of each window, drawn at random, and that
 * reading stands for the whole window. A window's length is fixed before it begins, so the weights have no bias,
 * however the length is chosen. Tasks that are new or have changed get the shortest windows. The longest go to idle
 * ones in a stack that many share, as their errors cancel.
 *
 * A plan is for an address, not a task: another task that takes the address of a freed one takes its window too. */
#pragma once

#include "base/map.h"
#include "sampler/task.h"

enum task_habit {
    HABIT_BUSY,
    HABIT_ALONE,    /* Idle, in a stack that few others have. */
    HABIT_IN_CROWD, /* Idle, in a stack that many have. */
    HABIT_COUNT
};

struct planned_task {
    uint64_t id;
    uint64_t signature;  /* Of its last reading, or 0. */
    uint64_t changed_ns; /* When it was new or last found changed; 0 if it came with a crowd. */
    uint32_t listings;   /* How many positions of the listing have it. */
    uint32_t window;     /* In looks. */
    uint32_t window_end; /* The first look of the next window. */
    uint32_t delisted_look;
    uint32_t absences; /* How many windows have ended since it was last listed. */
    enum task_habit habit;
    bool is_read;
};

/* All zeros is an empty plan. */
struct task_plan {
    /* An id is still read for a while after it has left the listing. Otherwise brief tasks would lack weight: some end
     * before they are read, and those that begin meanwhile would not make up for them. */
    bool reuses_ids;
    ARRAY(struct planned_task) tasks;
    ARRAY(uint32_t) due_looks; /* When each task next needs attention. Apart, as every look scans them all. */
    ARRAY(uint32_t) attended;  /* The indices of those that need it at this look. */
    struct map positions;      /* By id: the index plus one. */
    task_id_list listed;       /* As of the last look. */
    struct map crowds;         /* By signature: how many tasks have it. */
    size_t habit_counts[HABIT_COUNT];
    size_t surveyed_count; /* Of the tasks that came all at once, and were read beyond the allowance. */
    uint32_t look;
    uint64_t now_ns, random;
};

typedef ARRAY(struct planned_task *) planned_task_list;

/* Begins a look at the tasks in `ids`, which may hold zeros. `due` becomes those to read, which is `allowance` of them
 * on average, or all if there are no more than that. When a crowd arrives it is surveyed faster, as nothing else can
 * tell its tasks apart. Busy ones come first. The pointers last until the next call. */
void task_plan_look(struct task_plan *plan, const task_id_list *ids, double allowance, uint64_t now_ns,
                    planned_task_list *due);

/* Tells what a reading found. Equal signatures mean that the task seems not to have run. */
void task_plan_note(struct task_plan *plan, struct planned_task *task, uint64_t signature);

void task_plan_deinit(struct task_plan *plan);
