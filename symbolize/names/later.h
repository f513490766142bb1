/* Names the frames of a stored profile that had no names when it was recorded, on any machine. */
#pragma once

#include "profile/profile.h"
#include "symbolize/names/names.h"

/* Looks for a debug file for each binary with unnamed frames, and adds a note for each that has none. */
void names_later(struct profile *profile, const struct debug_search *search);
