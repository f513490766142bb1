/* The state of reading a Chrome trace. Events come in any order, so all that depends on order is done at the end. */
#pragma once

#include "render/import/json_stream.h"
#include "render/import/readers.h"

/* What a track holds, in a trace that perfspy wrote. */
enum chrome_role {
    CHROME_ROLE_UNKNOWN,
    CHROME_ROLE_SPANS,
    CHROME_ROLE_STACKS
};

/* One pid and tid of the file. */
struct chrome_track {
    int32_t pid, tid;
    uint32_t name;
    uint32_t home;   /* The track of this track's thread: usually this track itself. */
    uint32_t thread; /* In the profile, plus one; or 0 until something is on it. */
    enum chrome_role role;
    uint64_t last_start_ns, last_end_ns; /* The times of its latest complete event. */
};

/* The beginning or end of a span or a frame, or perfspy's note of how much memory the open frames took. */
struct chrome_mark {
    uint64_t group; /* Marks are paired within a group: a track, or above 2^32 an async id. */
    uint64_t sequence;
    uint32_t track;
    char phase;               /* 'B', 'E' or 'i' */
    double bytes;             /* Only for phase 'i'. */
    struct program_span span; /* With no duration. Its name is empty if the event had none. */
};

/* A node of "stackFrames", or of one of V8's profiles. */
struct chrome_frame {
    uint32_t frame, parent; /* The parent is a key's number plus one, or 0. */
    uint32_t stack, depth;  /* Set once `is_resolved` is. */
    bool is_defined, is_resolved, is_hidden;
};

struct chrome_sample {
    int64_t at_ns; /* From the start of its V8 profile, if it has one. */
    double weight;
    uint32_t frame_key, track;
    uint32_t v8_profile; /* Plus one, or 0. */
    bool lacks_pid;
};

struct v8_profile {
    uint64_t start_ns;
    int64_t now_ns, latest_ns; /* From the start. Its clock may step back. */
    uint32_t track;
};

/* Why an event was left out. */
enum chrome_fault {
    CHROME_NOT_AN_EVENT,
    CHROME_BAD_TIME,
    CHROME_NO_VALUE,
    CHROME_LONG_NAME,
    CHROME_NO_ID,
    CHROME_NO_BEGINNING,
    CHROME_NO_STACK,
    CHROME_OTHER_SAMPLER,
    CHROME_CLANG_TOTAL,
    CHROME_FAULT_COUNT
};

struct chrome_file {
    struct profile *profile;
    struct interner track_ids, async_ids, frame_keys, v8_ids, id_texts;
    struct map process_names; /* By pid: a string. */
    ARRAY(struct chrome_track) tracks;
    ARRAY(struct chrome_mark) marks;
    ARRAY(struct chrome_frame) frames; /* By key. */
    ARRAY(struct chrome_sample) samples;
    ARRAY(struct v8_profile) v8_profiles;

    json_t *other_data;
    bool has_events_key, is_ours;
    size_t event_count;
    uint64_t start_ns, end_ns; /* The earliest and latest times so far. */
    int64_t outer_first_votes; /* Positive if complete events tend to come before those nested in them. */
    size_t faults[CHROME_FAULT_COUNT];
    size_t unknown_phases[128];
};

/* chrome_fields.c: the parts of an event. */

/* Fails unless it is a number of microseconds within range, perhaps in quotes. */
bool chrome_get_ns(const json_t *value, uint64_t *ns);
bool chrome_get_number(const json_t *value, double *number);

/* A string's own text, or any other value as JSON; "" for NULL. The caller frees it. */
char *chrome_text_of(const json_t *value);

uint32_t chrome_track_of(struct chrome_file *file, const json_t *event);
uint32_t chrome_track_by_ids(struct chrome_file *file, int32_t pid, int32_t tid);
uint32_t chrome_thread_of(struct chrome_file *file, uint32_t track);
void chrome_cover(struct chrome_file *file, uint64_t at_ns);

/* Reads an event's name, which may be empty, its category and its arguments. With `is_ours`, the arguments that perfspy
 * added set the span's fields instead. */
void chrome_read_label(struct chrome_file *file, const json_t *event, json_t *arguments, bool is_ours,
                       struct program_span *span);

/* chrome_events.c */
void chrome_add_event(struct chrome_file *file, json_t *json);
void chrome_add_span(struct chrome_file *file, struct program_span span, uint32_t track);

/* chrome_samples.c: "P" events, the "samples" and "stackFrames" beside the events, and V8's profiles. */
void chrome_add_sample(struct chrome_file *file, const json_t *event);
void chrome_add_frame(struct chrome_file *file, const char *key, const json_t *frame);
MUST_CHECK struct error *chrome_finish_samples(struct chrome_file *file);

/* The parts of one of `v8_profiles`. A sample comes `delta_us` after the one before it, which is NAN if unknown. */
void chrome_add_v8_node(struct chrome_file *file, uint32_t index, const json_t *node);
uint32_t chrome_v8_key(struct chrome_file *file, uint32_t index, const json_t *id);
void chrome_add_v8_sample(struct chrome_file *file, uint32_t index, uint32_t frame_key, double delta_us);

/* chrome_reader.c: makes a profile of what `parse` puts in the file. */
typedef struct error *chrome_parser(struct chrome_file *file, struct input *input);
MUST_CHECK struct error *chrome_read_with(chrome_parser *parse, struct input *input, struct profile *profile);

/* chrome_marks.c: makes spans of the marks, or samples where they are perfspy's frames. */
MUST_CHECK struct error *chrome_finish_marks(struct chrome_file *file);

/* chrome_span_stacks.c: gives a profile that has no samples the stacks of its spans, weighted by self time. */
MUST_CHECK struct error *chrome_stacks_from_spans(struct profile *profile);
