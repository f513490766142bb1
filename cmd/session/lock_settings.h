/* The options that choose locks, for a recording and for a saved profile alike. */
#pragma once

#include "cmd/cli/option_values.h"
#include "profile/profile.h"

struct lock_settings {
    text_list held, waiting; /* Names, each once. An empty one stands for an option that was given without any. */
    text_list tracked;       /* Locks whose holders are noted while every sample is kept. */
    uint64_t threshold_ns;   /* Of a long hold. */
    bool uncontended;
};

/* --lock-held, --gil and --lock-waiting, with no heading. */
OPTION_TABLE(lock_role_options, struct lock_settings);

#define LOCK_NAME_VALUE(member) VALUE("NAME", store_in_set, member), .implied = ""
#define GIL_FLAG(member) FIELD(member), .store = store_in_set, .implied = GIL_NAME
#define THRESHOLD_VALUE(member) VALUE("TIME", store_duration, member), .initial = "10ms"

/* Fails if the lock options contradict each other, or the mode to sample in. `mode` is NULL for a saved profile. */
MUST_CHECK struct error *lock_settings_check(const struct lock_settings *locks, const struct mode_traits *mode);

/* The list of whichever lock option was given. It is empty if none was. */
const text_list *lock_settings_given(const struct lock_settings *locks);

/* The locks that were named: none if the option had no name. The list points into `locks`. */
text_list lock_settings_names(const struct lock_settings *locks);

/* Whose samples the lock options keep. */
enum lock_role lock_settings_role(const struct lock_settings *locks);
