/* The remote control of `perfspy watch`, over HTTP. It has threads of its own. */
#pragma once

#include "cmd/live/live.h"

struct server_settings {
    const char *listen, *token_path; /* NULL if they were not given. */
    text_list hosts;
};

struct server;

/* Checks the address, reads the token, and begins to serve what `live` records by that plan. Prints where. */
MUST_CHECK struct error *server_start(const struct server_settings *settings, const struct live_plan *plan,
                                      struct live *live, struct server **server);

/* Call it once the window is closed. Accepts NULL. */
void server_stop(struct server *server);
