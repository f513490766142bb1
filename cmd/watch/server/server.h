/* The remote control of `perfspy watch`, over HTTP. It has threads of its own. */
#pragma once

#include "cmd/live/live.h"

struct server;

/* Checks the address and reads the token, as settings->watch has them, and begins to serve. Prints where. */
MUST_CHECK struct error *server_start(const struct settings *settings, struct live *live, struct window *window,
                                      struct server **server);

/* Call it once the window is closed. Accepts NULL. */
void server_stop(struct server *server);
