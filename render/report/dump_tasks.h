/* The tasks and greenlets in the result of `perfspy dump`. */
#pragma once

#include "profile/inspection.h"
#include "render/report/document.h"
#include "render/report/json_values.h"

/* Those of one process. Tasks that have the same stack are one group, and the largest comes first. */
void dump_tasks_write(struct document *document, const struct inspection *inspection, pid_t pid,
                      const struct frame_names *names, const struct view_options *options);

/* One object for each task. */
json_t *dump_tasks_json(const struct inspection *inspection, const struct frame_names *names,
                        const struct view_options *options);
