/* Keeps a pipeline's memory and open files from growing with the age of an endless recording. */
#pragma once

#include "sampler/pipeline/pipeline.h"

/* Lets go of threads, locks, binaries and Python code that were out of use at the last call, and still are. The
 * pipeline has had every event from before `settled_ns`, which is later than that call. Returns whether a binary went.
 */
bool pipeline_forget_unused(struct pipeline *pipeline, uint64_t settled_ns);

/* Rebuilds the profile, which has just been cut, with only what is still referred to. All its ids change. */
void pipeline_renumber(struct pipeline *pipeline);
