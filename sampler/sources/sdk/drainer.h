/* Finds the followed processes' buffers and empties them, on a thread that nothing else holds up. */
#pragma once

#include "sampler/options.h"
#include "sampler/sources/sdk/attachments.h"

struct drainer;

/* Announcements are kept from now on. */
MUST_CHECK struct error *drainer_open(const struct scope *scope, const char *address, struct drainer **drainer);
void drainer_close(struct drainer *drainer);

/* After a start, the buffers that exist are switched on. After a stop they are off, and empty. */
void drainer_start(struct drainer *drainer);
void drainer_stop(struct drainer *drainer);

/* Tells it which processes the backend follows, and what to ask of them. Takes over both. */
void drainer_update(struct drainer *drainer, pid_list pids, char *request);

/* Empties that process's buffers now. */
void drainer_flush(struct drainer *drainer, pid_t pid);

/* Switches off a buffer whose process has turned out not to be a target. */
void drainer_reject(struct drainer *drainer, uint64_t id);

/* All that has come in since the last call, for the caller to free. */
void drainer_take(struct drainer *drainer, batch_list *batches, note_list *notes);
