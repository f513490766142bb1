/* A capture file: all that went into the pipeline during one real run, as gzipped lines of JSON.
 *
 *   first line   the recorder's options
 *   each next    a batch: "now_ns", the backend's "progress", its "events", and what the pipeline read (see outside.h)
 *   last line    when the run ended, and what the target printed
 *
 * Fields and enum values are stored by name, and zeros are left out, so a file outlives changes to our structs. A file
 * that cannot be understood ends the program. */
#pragma once

#include <jansson.h>

#include "sampler/event_queue.h"
#include "sampler/recorder.h"

/* The lines, as a JSON array. */
json_t *capture_file_load(const char *path);
void capture_file_save(const json_t *lines, const char *path);

/* The options point into `json`. */
struct capture_options {
    struct recorder_options recorder;
    pid_t pid;
    const char *lock_names[8], *thread_globs[8];
    bool uses_installed_files; /* Binaries are opened where they ran, so it replays only on that machine. */
    uint64_t attach_after_ms;  /* If not 0, the target is attached to once it has run for this long. */
};
void options_from_json(json_t *json, struct capture_options *options);

const char *tally_key(enum tally tally);
json_t *progress_to_json(struct backend_progress *progress);
struct backend_progress progress_from_json(json_t *json);

/* A mapping's descriptors are not stored: it only says whether it "has_file". When one with a runtime is read, the
 * caller frees the runtime's binary and its details, once the pipeline is done. */
json_t *event_to_json(struct event *event);
struct event *event_from_json(json_t *json);

json_t *bytes_to_json(const void *bytes, size_t size);

/* The caller frees them. */
uint8_t *bytes_from_json(const json_t *json, size_t *size);

/* 0 if there is none. */
uint64_t number_at(const json_t *object, const char *key);
void set_number(json_t *object, const char *key, uint64_t number);

__attribute__((noreturn, format(printf, 1, 2))) void give_up(const char *format, ...);
