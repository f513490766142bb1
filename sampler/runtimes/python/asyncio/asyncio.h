/* asyncio's tasks, as a kind of task. It makes no difference which event loop runs them. */
#pragma once

#include "sampler/task.h"

extern const struct task_kind asyncio_task_kind;
