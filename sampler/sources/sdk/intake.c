#include "sampler/sources/sdk/intake.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "sampler/sources/probes/qt.h"

enum {
    STRING_OVERHEAD = 64,
    MAX_NOTE_LENGTH = 1000
};

void intake_init(struct intake *intake, struct profile *profile)
{
    size_t memory_size = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    *intake =
        (struct intake){.profile = profile, .full_event_room = MIN(memory_size / 4, (size_t)16 << 30), .note_room = 50};
    intake_renew_events(intake);
    intake_renew_strings(intake);
}

void intake_renew_events(struct intake *intake)
{
    intake->event_room = intake->full_event_room;
}

void intake_renew_strings(struct intake *intake)
{
    intake->name_room = 64 << 20;
    intake->text_room = 256 << 20;
}

static uint32_t add_string(struct intake *intake, struct cursor text, size_t *room)
{
    uint32_t id = STRING_EMPTY;
    size_t length = cursor_left(text) ? strnlen((const char *)text.next, cursor_left(text)) : 0;
    if (!length || interner_find(&intake->profile->strings, text.next, length, &id))
        return id;
    if (length + STRING_OVERHEAD <= *room) {
        *room -= length + STRING_OVERHEAD;
        return interner_add(&intake->profile->strings, text.next, length);
    }
    if (TAKE_VALUE(*room, 0))
        profile_add_passing_note(intake->profile,
                                 "Spans had too many different names or texts, so later ones are called "
                                 "[too many]. Put what varies in an argument that is a number.");
    return profile_add_string(intake->profile, "[too many]");
}

uint32_t intake_name(struct intake *intake, struct cursor name)
{
    return add_string(intake, name, &intake->name_room);
}

struct event_label intake_label(struct intake *intake, const struct wire_record *record)
{
    uint32_t category = intake_name(intake, record->category);
    bool is_qt = strcmp(profile_string(intake->profile, category), CATEGORY_QT_EVENT) == 0;
    AUTO_FREE char *event = is_qt ? qt_name_numbered_event(record->name) : NULL;
    return (struct event_label){.name = intake_name(intake, event ? cursor_of(event, strlen(event)) : record->name),
                                .category = category};
}

static struct argument read_argument(struct intake *intake, const struct wire_field *field)
{
    struct argument argument = {.key = intake_name(intake, field->key), .kind = ARGUMENT_TEXT};
    if (field->tag == PERFSPY_WIRE_FIELD_TEXT) {
        argument.text = add_string(intake, field->value, &intake->text_room);
        return argument;
    }
    argument.kind = field->tag == PERFSPY_WIRE_FIELD_REAL ? ARGUMENT_REAL : ARGUMENT_INTEGER;
    memcpy(&argument.integer, field->value.next, sizeof argument.integer);
    if (argument.kind == ARGUMENT_INTEGER || isfinite(argument.real))
        return argument;
    /* Neither JSON nor SQLite has these numbers. */
    const char *spelling = isnan(argument.real) ? "nan" : argument.real > 0 ? "inf" : "-inf";
    return (struct argument){argument.key, ARGUMENT_TEXT, .text = profile_add_string(intake->profile, spelling)};
}

void intake_read_arguments(struct intake *intake, const struct wire_record *record, argument_list *list)
{
    struct cursor rest = record->arguments;
    for (struct wire_field field; cursor_left(rest) && wire_argument_next(&rest, &field);)
        ARRAY_PUSH(list, read_argument(intake, &field));
}

/* Of the arguments that have one key, the last counts. */
static void add_arguments(struct profile *profile, const struct argument *arguments, size_t count)
{
    CLEANUP(map_deinit) struct map last_places = {0};
    for (size_t i = 0; i < count; i++)
        map_put(&last_places, arguments[i].key, i + 1);
    for (size_t i = 0; i < count; i++)
        if (map_get(&last_places, arguments[i].key) == i + 1)
            ARRAY_PUSH(&profile->arguments, arguments[i]);
}

bool intake_admit(struct intake *intake, size_t size, const struct argument *arguments, size_t argument_count,
                  struct event_label *label)
{
    struct profile *profile = intake->profile;
    size += argument_count * sizeof *arguments;
    if (size >= intake->event_room) {
        if (TAKE_VALUE(intake->event_room, 0))
            profile_add_passing_note(profile,
                                     "Spans took as much of this machine's memory as they may, so later ones are "
                                     "counted as lost. Record for less time.");
        profile->lost_events++;
        return false;
    }
    intake->event_room -= size;
    label->first_argument = (uint32_t)profile->arguments.count;
    add_arguments(profile, arguments, argument_count);
    label->argument_count = (uint32_t)profile->arguments.count - label->first_argument;
    return true;
}

void intake_add_note(struct intake *intake, struct cursor note)
{
    if (!intake->note_room || !cursor_left(note))
        return;
    AUTO_FREE char *bytes = must_strndup((const char *)note.next, MIN(cursor_left(note), MAX_NOTE_LENGTH));
    AUTO_FREE char *text = text_printable(bytes);
    size_t count = intake->profile->notes.count;
    profile_add_note(intake->profile, "%s", text);
    if (intake->profile->notes.count > count && !--intake->note_room)
        profile_add_note(intake->profile, "Any further notes about spans are left out.");
}
