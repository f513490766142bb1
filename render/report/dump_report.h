/* The result of `perfspy dump`: what every thread is doing, which locks it holds and waits for, and any deadlocks. */
#pragma once

#include "profile/inspection.h"
#include "render/report/document.h"
#include "render/report/json_values.h"

/* Stacks start at the innermost call, and every frame says where its code is. */
void dump_report_write(struct document *document, const struct inspection *inspection,
                       const struct view_options *options);

/* One line of such a stack. A native frame that says nothing of where its code is gets the name of its binary. */
void dump_report_write_frame(struct document *document, const struct frame_names *names, uint32_t id,
                             struct view_options options);

/* Stacks start at the root, and frames are named as in folded output. */
json_t *dump_report_json(const struct inspection *inspection, const struct view_options *options);
