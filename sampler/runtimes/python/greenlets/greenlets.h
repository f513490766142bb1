/* Greenlets as a kind of task, with or without gevent. */
#pragma once

#include "sampler/task.h"

extern const struct task_kind greenlet_task_kind;
