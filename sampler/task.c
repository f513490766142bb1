#include "sampler/task.h"

#include <stdlib.h>

void task_deinit(struct task *task)
{
    free(task->items.items);
    free(task->name);
    free(task->awaits);
    *task = (struct task){.kind = task->kind, .id = task->id};
}
