/* The options of `perfspy watch`, and what they imply for the sampling. */
#pragma once

#include "cmd/watch/saver.h"
#include "cmd/watch/server/server.h"

struct watch_settings {
    struct recording_settings recording;
    struct render_options render;
    struct message_settings messages;
    struct save_settings saving;
    struct trigger_settings triggers;
    struct server_settings server;
    uint64_t window_ns, every_ns;
    text_list format_names, on_spans; /* As typed. watch_settings_complete() parses them. */
};

extern const struct option_spec watch_options[];

/* Checks the usage, and fills in what follows from the options. Call watch_settings_deinit() even if this fails. */
MUST_CHECK struct error *watch_settings_complete(struct watch_settings *settings);
void watch_settings_deinit(struct watch_settings *settings);
