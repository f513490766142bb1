/* Compares a profile with what a user would see of it. */
#pragma once

#include <criterion/criterion.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "profile/analysis/view.h"
#include "sketch/sketch.h"

#define PROFILE CLEANUP(profile_deinit) struct profile
#define assert_folded(profile, expected) cr_assert_str_eq(folded_text(profile, false), expected)

/* It lasts until the test ends. */
const char *folded_text(const struct profile *profile, bool by_thread);

/* Checks that the message or the hint has `part` in it, and frees the error. */
void assert_refused(struct error *error, const char *part);

void assert_noted(const struct profile *profile, const char *part);
