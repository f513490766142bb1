/* Where to look for the names of native code, when recording or reading. */
#pragma once

#include "cmd/cli/option_values.h"
#include "profile/profile.h"
#include "symbolize/names/names.h"

struct symbol_settings {
    text_list debug_dirs;
    bool use_debuginfod;
};

OPTION_TABLE(symbol_options, struct symbol_settings);

/* The result points into the settings. */
static inline struct debug_search symbol_settings_search(const struct symbol_settings *settings)
{
    return (struct debug_search){settings->debug_dirs.items, settings->debug_dirs.count, settings->use_debuginfod};
}

/* If the settings give any place to look, names the frames that a saved profile has only as addresses. */
void symbol_settings_name_frames(const struct symbol_settings *settings, struct profile *profile);
