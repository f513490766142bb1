/* The parsed contents of a Speedscope file. Its keys come in any order, so the profile is built only afterwards. */
#pragma once

#include "profile/profile.h"
#include "render/import/input.h"

#define SPEEDSCOPE_END_OF_STACK UINT32_MAX

struct speedscope_event {
    double at;
    uint32_t frame;
    bool is_opening;
};

/* One of the file's "profiles". */
struct speedscope_track {
    uint32_t type, name, unit; /* Strings of the profile. */
    double start;
    ARRAY(struct speedscope_event) events;
    ARRAY(uint32_t) samples; /* The frames of each stack, root first, and then SPEEDSCOPE_END_OF_STACK. */
    size_t sample_count;
    ARRAY(double) weights;
};

struct speedscope_file {
    struct profile *profile; /* Gets the strings and frames. */
    ARRAY(uint32_t) frames;  /* The profile's id for each of the file's. */
    ARRAY(struct speedscope_track) tracks;
    bool has_profiles;
};

/* Set `profile` and leave the rest zero. The caller releases the file even if this fails. */
MUST_CHECK struct error *speedscope_file_parse(struct speedscope_file *file, struct input *input);
void speedscope_file_deinit(struct speedscope_file *file);
