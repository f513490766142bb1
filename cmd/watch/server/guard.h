/* Decides who may ask anything at all: by Host, by Origin, and by token or else by user. */
#pragma once

#include "cmd/watch/server/listener.h"
#include "cmd/watch/server/reply.h"
#include "cmd/watch/server/request.h"
#include "cmd/watch/server/server.h"

#define GUARD_MAX_TOKEN_LENGTH 512

struct guard {
    const struct listener *listener;
    const text_list *hosts;
    char token[GUARD_MAX_TOKEN_LENGTH + 1]; /* Padded with zeros, and empty if none is needed. */
};

/* Reads the token. Fails if the address needs one and there is none. The arguments must outlive it. */
MUST_CHECK struct error *guard_init(struct guard *guard, const struct server_settings *settings,
                                    const struct listener *listener);

/* Once the listener is open: fails if there is no token, and no way to tell its users apart. */
MUST_CHECK struct error *guard_check_listener(const struct guard *guard);

/* If not, `reply` says why. */
bool guard_admits(const struct guard *guard, const struct request *request, struct reply *reply);
