#include "profile/inspection.h"

#include <stdlib.h>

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
        ARRAY_EACH(locals, &thread->locals) {
            local_list_deinit(locals);
        }
        free(thread->locals.items);
        free(thread->holds.items);
    }
    ARRAY_EACH(cycle, &inspection->deadlocks) {
        free(cycle->items);
    }
    free(inspection->deadlocks.items);
    free(inspection->processes.items);
    free(inspection->threads.items);
    profile_deinit(&inspection->profile);
}
