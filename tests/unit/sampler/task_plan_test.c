/* Reading only some tasks at each look gives every task its true weight. */
#include <criterion/criterion.h>
#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "sampler/capture/tasks/task_plan.h"

enum {
    IDLE_COUNT = 2000,
    LOOKS = 4000,
    ALLOWANCE = 40,
    CYCLE = 4,
};

/* Beside the idle ones, a task is born at each look and lives for three, each time at an address of its own. */
Test(task_plan, weighs_brief_tasks_and_idle_ones_without_bias_within_its_allowance)
{
    CLEANUP(task_plan_deinit) struct task_plan plan = {.random = 17};
    AUTO_FREE task_id_list ids = {0};
    AUTO_FREE planned_task_list due = {0};
    for (uint64_t id = 1; id <= IDLE_COUNT + CYCLE; id++)
        ARRAY_PUSH(&ids, id <= IDLE_COUNT ? id : 0);
    double weights[2] = {0}, readings[2] = {0};
    for (uint64_t look = 1; look <= LOOKS; look++) {
        ids.items[IDLE_COUNT + look % CYCLE] = IDLE_COUNT + look;
        ids.items[IDLE_COUNT + (look + 1) % CYCLE] = 0;
        task_plan_look(&plan, &ids, ALLOWANCE, look * 10 * NS_PER_MS, &due);
        ARRAY_EACH(task, &due) {
            bool is_brief = (*task)->id > IDLE_COUNT;
            weights[is_brief] += (*task)->window;
            readings[is_brief]++;
            task_plan_note(&plan, *task, 0);
        }
    }
    cr_assert_lt(fabs(weights[false] / LOOKS / IDLE_COUNT - 1), 0.01);
    cr_assert_lt(fabs(weights[true] / LOOKS / (CYCLE - 1) - 1), 0.01);
    cr_assert_gt(readings[true], 0.99 * LOOKS * (CYCLE - 1), "brief tasks were not read at every look");
    cr_assert_lt(readings[false] + readings[true], ALLOWANCE * LOOKS + IDLE_COUNT);
    cr_assert_lt(plan.tasks.count, IDLE_COUNT + 10, "tasks that have ended are kept");
}

Test(task_plan, soon_finds_the_few_in_a_crowd_that_are_unlike_it)
{
    CLEANUP(task_plan_deinit) struct task_plan plan = {.random = 17};
    AUTO_FREE task_id_list ids = {0};
    AUTO_FREE planned_task_list due = {0};
    const uint64_t crowd = 10000, loner = 1234, worker = 5678, looks = 200;
    for (uint64_t id = 1; id <= crowd; id++)
        ARRAY_PUSH(&ids, id);
    double total = 0, of_loner = 0, worker_readings = 0;
    for (uint64_t look = 1; look <= looks; look++) {
        task_plan_look(&plan, &ids, ALLOWANCE, look * 10 * NS_PER_MS, &due);
        ARRAY_EACH(task, &due) {
            uint64_t id = (*task)->id;
            total += (*task)->window;
            of_loner += id == loner ? (*task)->window : 0;
            worker_readings += id == worker;
            task_plan_note(&plan, *task, id == worker ? 4 * look : id == loner ? 2 : 0);
        }
    }
    cr_assert_lt(fabs(total / (double)(looks * crowd) - 1), 0.01);
    cr_assert_eq(of_loner, looks);
    cr_assert_gt(worker_readings, 0.75 * (double)looks);
}

Test(task_plan, reads_the_address_of_an_ended_task_for_a_while_if_a_new_one_may_have_it)
{
    CLEANUP(task_plan_deinit) struct task_plan plan = {.reuses_ids = true, .random = 17};
    AUTO_FREE planned_task_list due = {0};
    for (uint64_t look = 0; look < 40; look++) {
        uint64_t id = look < 20 && look % CYCLE == 0 ? 7 : 0;
        task_plan_look(&plan, &(task_id_list){&id, 1, 1}, ALLOWANCE, look, &due);
        cr_assert(look >= 20 || due.count == 1);
    }
    cr_assert_eq(plan.tasks.count, 0);
}

Test(task_plan, reads_every_task_at_every_look_if_it_can_afford_to)
{
    CLEANUP(task_plan_deinit) struct task_plan plan = {.random = 17};
    AUTO_FREE planned_task_list due = {0};
    const task_id_list ids = {(uint64_t[]){7, 0, 9, 7}, 4, 4};
    for (uint64_t look = 1; look <= 3; look++) {
        task_plan_look(&plan, &ids, ALLOWANCE, look, &due);
        cr_assert(due.count == 2 && due.items[0]->window == 1 && due.items[1]->window == 1);
    }
}
