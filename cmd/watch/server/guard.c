#include "cmd/watch/server/guard.h"

#include <errno.h>
#include <libwebsockets.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/caller.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/watch/server/peer.h"

#define HOW_TO_MAKE_A_TOKEN "Make one with: (umask 077; head -c 24 /dev/urandom | basenc --base16 > FILE)"

enum {
    MIN_TOKEN_LENGTH = 8
};

static struct error *check_token(const char *text, size_t length, const char *path)
{
    if (length < MIN_TOKEN_LENGTH)
        return error_usage("the token in %s is %s: it needs at least %d characters", path,
                           length ? "too short" : "empty", MIN_TOKEN_LENGTH);
    if (length > GUARD_MAX_TOKEN_LENGTH)
        return error_usage("the token in %s is longer than %d characters", path, GUARD_MAX_TOKEN_LENGTH);
    for (size_t i = 0; i < length; i++) {
        if (text[i] <= ' ' || text[i] > '~')
            return error_usage("the token in %s must be one line of ASCII, with no spaces", path);
    }
    return NULL;
}

static struct error *read_token(struct guard *guard, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_from_errno(errno, "cannot read the token in %s", path);
    char text[2 * GUARD_MAX_TOKEN_LENGTH];
    size_t length = fread(text, 1, sizeof text, file);
    int code = ferror(file) ? errno : 0;
    struct stat status;
    bool is_exposed = fstat(fileno(file), &status) == 0 && status.st_mode & (S_IRGRP | S_IROTH);
    fclose(file);
    if (code)
        return error_from_errno(code, "cannot read the token in %s", path);

    while (length && (text[length - 1] == '\n' || text[length - 1] == '\r'))
        length--;
    struct error *error = check_token(text, length, path);
    if (error)
        return error_hint(error, HOW_TO_MAKE_A_TOKEN);
    memcpy(guard->token, text, length);
    if (is_exposed)
        message_print("other users can read the token in %s: chmod 600 it", path);
    return NULL;
}

/* The NAME of "NAME", "NAME:PORT" or "[NAME]:PORT", for the caller to free; or NULL if it is none of those. */
static char *name_in(const char *authority)
{
    bool has_brackets = *authority == '[';
    const char *name = authority + has_brackets;
    size_t length = strcspn(name, has_brackets ? "]" : ":/");
    if (!length || (has_brackets && !name[length]))
        return NULL;
    const char *rest = name + length + has_brackets;
    if (*rest == ':')
        rest += 1 + strspn(rest + 1, "0123456789");
    return *rest ? NULL : must_strndup(name, length);
}

struct error *guard_init(struct guard *guard, const struct server_settings *settings, const struct listener *listener)
{
    *guard = (struct guard){.listener = listener, .hosts = &settings->hosts};
    ARRAY_EACH(host, guard->hosts) {
        AUTO_FREE char *name = name_in(*host);
        if (!name)
            return error_hint(error_usage("--allow-host: '%s' is not a host's name", *host),
                              "Give it as in a URL, without http://: build7.example.com, 192.0.2.7 or [2001:db8::7].");
    }
    if (settings->token_path)
        return read_token(guard, settings->token_path);
    if (listener->is_local)
        return NULL;
    return error_hint(error_usage("--listen %s is open to other machines, so it needs a token", settings->listen),
                      "Add --token-file FILE, or listen on 127.0.0.1 or a Unix socket.\n" HOW_TO_MAKE_A_TOKEN);
}

struct error *guard_check_listener(const struct guard *guard)
{
    struct error *error = *guard->token || guard->listener->path ? NULL : peer_check_support(guard->listener->fd);
    return error ? error_hint(error_context(error, "--listen cannot keep other users out"),
                              "Add --token-file FILE, or listen on a Unix socket.\n" HOW_TO_MAKE_A_TOKEN)
                 : NULL;
}

static bool was_allowed(const struct guard *guard, const char *name)
{
    ARRAY_EACH(host, guard->hosts) {
        AUTO_FREE char *allowed = name_in(*host);
        if (strcasecmp(allowed, name) == 0)
            return true;
    }
    return false;
}

/* A page that rebinds its own name to our address still sends that name. Any port will do, as tunnels change it. */
static bool is_our_host(const struct guard *guard, const struct request *request)
{
    AUTO_FREE char *name = name_in(request->host);
    if (!name)
        return false;
    char machine[HOST_NAME_MAX + 1] = "";
    if (!guard->listener->is_local)
        gethostname(machine, HOST_NAME_MAX);
    const char *ours[] = {"localhost", "127.0.0.1", "::1", request->local_address, guard->listener->host ?: "",
                          machine};
    for (size_t i = 0; i < COUNT_OF(ours); i++) {
        if (strcasecmp(ours[i], name) == 0)
            return true;
    }
    return was_allowed(guard, name);
}

/* What follows `prefix`, in any case; or NULL. */
static const char *after(const char *text, const char *prefix)
{
    return text && strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Here the port counts: another server's page on this machine is foreign too. */
static bool is_our_origin(const struct guard *guard, const struct request *request)
{
    const char *authority = after(request->origin, "http://") ?: after(request->origin, "https://");
    AUTO_FREE char *name = authority ? name_in(authority) : NULL;
    return name && (strcasecmp(authority, request->host) == 0 || was_allowed(guard, name));
}

/* The time that this takes depends on the guess alone, and not even on the token's length. */
static bool is_token(const struct guard *guard, const char *guess)
{
    char padded[sizeof guard->token] = "";
    if (!guess || strlen(guess) >= sizeof padded)
        return false;
    /* A token has no spaces, and a query turns each plus into one. */
    for (size_t i = 0; guess[i]; i++)
        padded[i] = (char)(guess[i] == ' ' ? '+' : guess[i]);
    return lws_timingsafe_bcmp(padded, guard->token, sizeof padded) == 0;
}

static bool has_token(const struct guard *guard, const struct request *request)
{
    const char *basic = after(request->authorization, "Basic ");
    char decoded[REQUEST_MAX_HEAD_BYTES] = "";
    const char *colon =
        basic && lws_b64_decode_string(basic, decoded, sizeof decoded - 1) > 0 ? strchr(decoded, ':') : NULL;
    return (colon && is_token(guard, colon + 1)) || is_token(guard, after(request->authorization, "Bearer ")) ||
           is_token(guard, request_parameter(request, "token"));
}

static bool check_user(uid_t user, struct reply *reply)
{
    return user == 0 || caller_is(user) ||
           reply_refuse(reply, REPLY_FORBIDDEN,
                        "only root and the user who started perfspy may ask: for others, start it with --token-file");
}

bool guard_admits(const struct guard *guard, const struct request *request, struct reply *reply)
{
    if (!request->host)
        return reply_refuse(reply, REPLY_BAD_REQUEST, "the request has no Host header");
    if (!is_our_host(guard, request))
        return reply_refuse(reply, REPLY_FORBIDDEN, "foreign Host '%.100s': --allow-host adds a name", request->host);
    if (request->origin && !is_our_origin(guard, request))
        return reply_refuse(reply, REPLY_FORBIDDEN, "foreign Origin '%.100s': --allow-host adds a name",
                            request->origin);
    if (!*guard->token)
        return check_user(request->user, reply);
    if (has_token(guard, request))
        return true;
    reply_add_header(reply, "WWW-Authenticate", "Basic realm=\"perfspy\"");
    return reply_refuse(
        reply, REPLY_UNAUTHORIZED,
        "the token is missing or wrong: send 'Authorization: Bearer TOKEN', or give it as the password");
}
