#include "cmd/watch/server/routes.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/option_values.h"
#include "cmd/watch/server/go_profile.h"
#include "render/report/json_values.h"

#define MAX_LENGTH_NS (600 * NS_PER_S)

enum {
    MAX_BODY_BYTES = 1024 /* No route reads one, but some clients cannot POST without. */
};

static double seconds_of(uint64_t ns)
{
    return (double)ns / NS_PER_S;
}

static void answer_status(struct exchange *exchange)
{
    const struct service *service = exchange->service;
    struct live_status status = live_status(service->live);
    struct window_facts facts = window_facts(service->window);
    json_t *window = json_pack("{sf sf sI sI}", "seconds", seconds_of(facts.length_ns), "kept_seconds",
                               seconds_of(facts.end_ns - facts.start_ns), "samples", (json_int_t)facts.weight, "bytes",
                               (json_int_t)facts.bytes);
    json_t *trace = json_pack("{sb sI}", "connected", (int)service->feed->is_connected, "lost_segments",
                              (json_int_t)trace_feed_losses(service->feed));
    json_t *all = json_pack(
        "{ss sb so so so so si sI sI sI sI so so}", "state", live_state_name(status.state), "sampling",
        status.state == LIVE_SAMPLING, "pid", status.pid ? json_integer(status.pid) : json_null(), "program",
        json_of_text(status.program), "command", json_of_text(status.command), "backend", json_of_text(status.backend),
        "rate_hz", (int)status.rate_hz, "attaches", (json_int_t)status.attach_count, "samples",
        (json_int_t)facts.all_weight, "lost", (json_int_t)facts.lost, "lost_events", (json_int_t)facts.lost_events,
        "window", window, "trace", trace);
    AUTO_FREE char *text = json_dumps(all, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    json_decref(all);
    reply_with_text(&exchange->reply, "application/json", must_format("%s\n", text ?: "null"));
}

static void answer_start(struct exchange *exchange)
{
    live_switch(exchange->service->live, true);
    answer_status(exchange);
}

static void answer_stop(struct exchange *exchange)
{
    live_switch(exchange->service->live, false);
    answer_status(exchange);
}

/* Initialises `profile` with the part of the window that the request asks for. */
static void extract(const struct exchange *exchange, bool wants_timeline, struct profile *profile)
{
    struct window *window = exchange->service->window;
    struct window_facts facts = window_facts(window);
    uint64_t length_ns = exchange->length_ns ?: facts.length_ns;
    window_extract(window, facts.end_ns > length_ns ? facts.end_ns - length_ns : 0, facts.end_ns, wants_timeline,
                   profile);
}

static void answer_profile(struct exchange *exchange)
{
    const struct render_options *options = exchange->service->render;
    CLEANUP(profile_deinit) struct profile profile;
    extract(exchange, options->flamechart || format_needs_timeline(exchange->format), &profile);
    reply_with_profile(&exchange->reply, &profile, exchange->format, options);
    if (exchange->reply.status != REPLY_OK)
        return;
    AUTO_FREE char *disposition = must_format("inline; filename=\"profile%s\"", format_ending(exchange->format));
    reply_add_header(&exchange->reply, "Content-Disposition", disposition);
}

static void answer_viewer(struct exchange *exchange)
{
    struct render_options options = *exchange->service->render;
    options.is_live = true;
    CLEANUP(profile_deinit) struct profile profile;
    extract(exchange, true, &profile);
    reply_with_profile(&exchange->reply, &profile, format_find(RESULT_PROFILE, "html"), &options);
}

static const struct route routes[] = {
    {"GET", "/", {NULL}, WORK_RENDER, answer_viewer},
    {"GET", "/status", {NULL}, WORK_NONE, answer_status},
    {"POST", "/start", {NULL}, WORK_SWITCH, answer_start},
    {"POST", "/stop", {NULL}, WORK_SWITCH, answer_stop},
    {"GET", "/profile", {"seconds", "format"}, WORK_RENDER, answer_profile},
    {"GET", GO_PROFILE_PATH, {"seconds", "debug"}, WORK_COLLECT, go_profile_answer},
    {"GET", GO_HEAP_PATH, {"seconds", "debug", "gc"}, WORK_COLLECT, go_heap_answer},
    {"GET", "/trace", {NULL}, WORK_NONE, NULL},
};

static bool takes(const struct route *route, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(route->parameters); i++) {
        if (route->parameters[i] && strcmp(route->parameters[i], name) == 0)
            return true;
    }
    return strcmp(name, "token") == 0;
}

static bool check_parameter_names(struct exchange *exchange)
{
    const struct route *route = exchange->route;
    ARRAY_EACH(parameter, &exchange->request.parameters) {
        size_t length = strcspn(*parameter, "=");
        AUTO_FREE char *name = must_strndup(*parameter, length);
        if (!takes(route, name))
            return reply_refuse(&exchange->reply, REPLY_BAD_REQUEST, "unknown parameter '%.100s': %s takes %s%s%s%s%s",
                                name, route->path, route->parameters[0] ?: "none", route->parameters[2] ? ", " : "",
                                route->parameters[2] ?: "", route->parameters[1] ? " and " : "",
                                route->parameters[1] ?: "");
        const char *value = *parameter + length + ((*parameter)[length] == '=');
        if (request_parameter(&exchange->request, name) != value)
            return reply_refuse(&exchange->reply, REPLY_BAD_REQUEST, "'%s' is given twice", name);
    }
    return true;
}

static bool read_parameters(struct exchange *exchange)
{
    const char *format = request_parameter(&exchange->request, "format");
    const char *seconds = request_parameter(&exchange->request, "seconds");
    bool collects = exchange->route->work == WORK_COLLECT;
    struct error *error = format_from_name(format ?: collects ? "pprof" : "flamegraph", &exchange->format);
    if (error)
        return reply_with_error(&exchange->reply, REPLY_BAD_REQUEST, error);
    /* To Go, 0 seconds are the default, and `debug` means nothing for a CPU profile. */
    if (!seconds || (collects && !seconds[strspn(seconds, "0")]))
        return true;

    uint64_t window_ns = window_facts(exchange->service->window).length_ns;
    uint64_t max_ns = !collects && window_ns > MAX_LENGTH_NS ? window_ns : MAX_LENGTH_NS;
    error = store_duration(seconds, &exchange->length_ns);
    bool is_good = !error && exchange->length_ns <= max_ns;
    error_free(error);
    return is_good || reply_refuse(&exchange->reply, REPLY_BAD_REQUEST,
                                   "seconds must be a number above 0 and at most %" PRIu64, max_ns / NS_PER_S);
}

static bool check_upgrade(struct exchange *exchange)
{
    const char *upgrade = exchange->request.upgrade;
    if (exchange->route->answer)
        return !upgrade || reply_refuse(&exchange->reply, REPLY_BAD_REQUEST,
                                        "%s is plain HTTP/1.1, and cannot be upgraded", exchange->route->path);
    if (upgrade && strcasecmp(upgrade, "websocket") == 0)
        return true;
    reply_add_header(&exchange->reply, "Upgrade", "websocket");
    return reply_refuse(&exchange->reply, REPLY_UPGRADE_REQUIRED,
                        "/trace is a WebSocket: for a file, get /profile?format=perfetto");
}

bool routes_match(struct exchange *exchange)
{
    const struct request *request = &exchange->request;
    struct reply *reply = &exchange->reply;
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (strcmp(routes[i].path, request->path) == 0)
            exchange->route = &routes[i];
    }
    const struct route *route = exchange->route;
    if (!route)
        return reply_refuse(reply, REPLY_NOT_FOUND,
                            "no such path: there are /, /status, /start, /stop, /profile, /trace, " GO_PROFILE_PATH
                            " and " GO_HEAP_PATH);
    if (strcmp(route->method, request->method) != 0) {
        reply_add_header(reply, "Allow", route->method);
        return reply_refuse(reply, REPLY_WRONG_METHOD, "%s takes %s, not %s", route->path, route->method,
                            request->method);
    }
    if (request->body_size > (route->work == WORK_SWITCH ? MAX_BODY_BYTES : 0))
        return reply_refuse(reply, REPLY_TOO_LARGE, "%s takes no body", route->path);
    return check_upgrade(exchange) && check_parameter_names(exchange) && read_parameters(exchange);
}
