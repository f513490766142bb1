#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "render/import/chrome/chrome_file.h"
#include "render/trace/trace_words.h"

/* Well above the ids that perfspy makes up for its own tracks. */
#define FIRST_ID_FOR_TEXT (2 * TRACE_FIRST_MADE_UP_ID)

bool chrome_get_number(const json_t *value, double *number)
{
    const char *text = json_string_value(value);
    char *end = NULL;
    *number = text ? strtod(text, &end) : json_number_value(value);
    return text ? end != text && !*end && isfinite(*number) : json_is_number(value);
}

bool chrome_get_ns(const json_t *value, uint64_t *ns)
{
    double us;
    if (!chrome_get_number(value, &us) || us < 0 || us * NS_PER_US > IMPORT_MAX_TIME_NS / 2)
        return false;
    /* A double holds the microseconds since 1970, but not the nanoseconds. */
    *ns = (uint64_t)us * NS_PER_US + (uint64_t)llround((us - floor(us)) * NS_PER_US);
    return true;
}

char *chrome_text_of(const json_t *value)
{
    if (!value || json_is_string(value))
        return must_strdup(json_string_value(value) ?: "");
    /* As an id, 1.0 is 1. */
    if (json_is_real(value) && json_real_value(value) == floor(json_real_value(value)))
        return must_format("%.0f", json_real_value(value));
    return json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY) ?: must_strdup("");
}

/* An id that Linux could not have, such as "GPU" or a pthread_t, gets a number, and serves as a name. */
static int32_t read_id(struct chrome_file *file, const json_t *value, uint32_t *name)
{
    double number = 0;
    if (!value || json_is_null(value) ||
        (chrome_get_number(value, &number) && number >= 0 && number <= INT32_MAX && number == floor(number)))
        return (int32_t)number;
    AUTO_FREE char *text = chrome_text_of(value);
    *name = profile_add_string(file->profile, text);
    return FIRST_ID_FOR_TEXT + (int32_t)interner_add_text(&file->id_texts, text);
}

uint32_t chrome_track_by_ids(struct chrome_file *file, int32_t pid, int32_t tid)
{
    const int32_t ids[] = {pid, tid};
    uint32_t track = interner_add(&file->track_ids, ids, sizeof ids);
    if (track == file->tracks.count)
        ARRAY_PUSH(&file->tracks, (struct chrome_track){.pid = pid, .tid = tid, .home = track});
    return track;
}

uint32_t chrome_track_of(struct chrome_file *file, const json_t *event)
{
    uint32_t process_name = STRING_EMPTY, thread_name = STRING_EMPTY;
    int32_t pid = read_id(file, json_object_get(event, "pid"), &process_name);
    uint32_t track = chrome_track_by_ids(file, pid, read_id(file, json_object_get(event, "tid"), &thread_name));
    if (process_name && !map_get(&file->process_names, (uint64_t)pid))
        map_put(&file->process_names, (uint64_t)pid, process_name);
    if (!file->tracks.items[track].name)
        file->tracks.items[track].name = thread_name;
    return track;
}

uint32_t chrome_thread_of(struct chrome_file *file, uint32_t track)
{
    struct chrome_track *home = &file->tracks.items[file->tracks.items[track].home];
    if (!home->thread)
        home->thread = profile_add_thread(file->profile, &(struct thread){.pid = home->pid, .tid = home->tid}) + 1;
    return home->thread - 1;
}

void chrome_cover(struct chrome_file *file, uint64_t at_ns)
{
    file->start_ns = at_ns < file->start_ns ? at_ns : file->start_ns;
    file->end_ns = at_ns > file->end_ns ? at_ns : file->end_ns;
}

static uint32_t add_text(struct profile *profile, const json_t *value)
{
    if (!value || json_is_string(value))
        return profile_add_string(profile, json_string_value(value));
    AUTO_FREE char *text = chrome_text_of(value);
    return profile_add_string(profile, text);
}

static void add_argument(struct profile *profile, struct span key, const json_t *value)
{
    struct argument argument = {.key = import_string(profile, key)};
    if (json_is_integer(value)) {
        argument.kind = ARGUMENT_INTEGER;
        argument.integer = json_integer_value(value);
    } else if (json_is_real(value)) {
        argument.kind = ARGUMENT_REAL;
        argument.real = json_real_value(value);
    } else {
        argument.text = add_text(profile, value);
    }
    ARRAY_PUSH(&profile->arguments, argument);
}

static void set_field(struct program_span *span, struct span key, const json_t *value)
{
    if (span_is(key, TRACE_KEY_MEMORY)) {
        span->has_memory = true;
        span->memory_bytes = json_integer_value(value);
    } else if (span_is(key, TRACE_KEY_OPEN)) {
        span->is_open = json_is_true(value);
    } else if (span_is(key, TRACE_KEY_TASK)) {
        span->task = (uint32_t)json_integer_value(value);
    }
}

void chrome_read_label(struct chrome_file *file, const json_t *event, json_t *arguments, bool is_ours,
                       struct program_span *span)
{
    struct profile *profile = file->profile;
    span->label = (struct event_label){.name = add_text(profile, json_object_get(event, "name")),
                                       .category = add_text(profile, json_object_get(event, "cat")),
                                       .first_argument = (uint32_t)profile->arguments.count};
    for (void *member = json_object_iter(arguments); member; member = json_object_iter_next(arguments, member)) {
        struct span key = span_of(json_object_iter_key(member));
        if (!is_ours || !trace_key_is_reserved(key.start))
            add_argument(profile, key, json_object_iter_value(member));
        else if (span_ends_with(key, "_"))
            add_argument(profile, (struct span){key.start, key.end - 1}, json_object_iter_value(member));
        else
            set_field(span, key, json_object_iter_value(member));
    }
    span->label.argument_count = (uint32_t)profile->arguments.count - span->label.first_argument;
}
