/* Lets programs' strings, notes and events into the profile, up to limits that keep perfspy's memory bounded. */
#pragma once

#include "profile/profile.h"
#include "sampler/sources/sdk/wire_record.h"

typedef ARRAY(struct argument) argument_list;

struct intake {
    struct profile *profile;
    size_t name_room, text_room, event_room; /* In bytes. */
    size_t full_event_room;
    unsigned note_room;
    uint32_t last_task;
};

void intake_init(struct intake *intake, struct profile *profile);

/* For when the events have been taken out of the profile, and for when the strings have. */
void intake_renew_events(struct intake *intake);
void intake_renew_strings(struct intake *intake);

/* Adds the record's name and category to the profile. */
struct event_label intake_label(struct intake *intake, const struct wire_record *record);

uint32_t intake_name(struct intake *intake, struct cursor name);

/* Appends the record's arguments to `list`. */
void intake_read_arguments(struct intake *intake, const struct wire_record *record, argument_list *list);

/* Makes room for an event of that size, and gives it its arguments. If there is none, the event is counted as lost. */
bool intake_admit(struct intake *intake, size_t size, const struct argument *arguments, size_t argument_count,
                  struct event_label *label);

void intake_add_note(struct intake *intake, struct cursor note);
