#include "profile/inspection.h"

#include <stdlib.h>
#include <string.h>

int inspected_task_compare_place(const struct inspected_task *a, const struct inspected_task *b)
{
    return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid) ?: strcmp(a->kind, b->kind) ?: COMPARE(a->stack, b->stack) ?: COMPARE(a->own_stack, b->own_stack) ?: strcmp(a->state, b->state);
}

void local_list_deinit(local_list *locals)
{
    ARRAY_EACH(local, locals) {
        free(local->name);
        free(local->value);
    }
    free(locals->items);
    *locals = (local_list){0};
}

void inspection_deinit(struct inspection *inspection)
{
    ARRAY_EACH(process, &inspection->processes) {
        free(process->command);
        free(process->runtime_version);
    }
    ARRAY_EACH(thread, &inspection->threads) {
        ARRAY_FREE(locals, &thread->locals, local_list_deinit(locals));
        free(thread->holds.items);
    }
    ARRAY_FREE(cycle, &inspection->deadlocks, free(cycle->items));
    free(inspection->processes.items);
    free(inspection->threads.items);
    free(inspection->tasks.items);
    profile_deinit(&inspection->profile);
}
