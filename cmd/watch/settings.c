#include "cmd/watch/settings.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/session/rendering.h"

#define DEFAULT_AFTER_NS NS_PER_S
#define DEFAULT_PAUSE_NS (10 * NS_PER_S)
#define SHORTEST_STRETCH_NS (100 * NS_PER_MS)
#define SHORTEST_HOLD_NS (2 * NS_PER_MS)

enum {
    SAMPLES_IN_A_SLOW_SPAN = 4,
    LOWEST_CHOSEN_RATE_HZ = 100,
    HIGHEST_CHOSEN_RATE_HZ = 1000
};

/* A 0 would stand for an option that was not given. */
static struct error *store_delay(const char *value, void *field)
{
    TRY(store_offset(value, field));
    *(uint64_t *)field = MAX(*(uint64_t *)field, 1);
    return NULL;
}

static struct error *store_stretch(const char *value, void *field)
{
    TRY(store_duration(value, field));
    return *(uint64_t *)field < SHORTEST_STRETCH_NS ? error_usage("'%s' is too short: the least is 100ms", value)
                                                    : NULL;
}

static struct error *store_hold(const char *value, void *field)
{
    TRY(store_duration(value, field));
    if (*(uint64_t *)field >= SHORTEST_HOLD_NS)
        return NULL;
    return error_hint(error_usage("'%s' is too short: locks are looked at once a millisecond", value),
                      "Give 2ms or more. `perfspy record --lock-held` shows where many short holds add up.");
}

#define SETTINGS struct watch_settings
const struct option_spec watch_options[] = {
    {INCLUDE(crowd_target_options, recording.target)},
    {.heading = "Saving"},
    {"window", 0, "how much of the past to keep (default: 30s)", VALUE("TIME", store_stretch, window_ns),
     .initial = "30s"},
    {"dir", 0, "save here; it is created (default: the current folder)", VALUE("DIR", store_one_path, saving.dir),
     .initial = "."},
    {"format", 'f', "repeatable (default: perfspy and flamegraph)", VALUE("NAME", store_in_set, format_names)},
    {"keep", 0, "saves of each cause that this run keeps, or all (default: 100)", VALUE("N", store_limit, saving.keep),
     .initial = "100"},
    {.heading = "Triggers"},
    {"on-hold", 0, "save when a lock or the GIL is held this long", VALUE("TIME", store_hold, triggers.on_hold_ns)},
    {"on-span", 0, "save when such a span takes this long; repeatable", VALUE("NAME:TIME", store_in_set, on_spans)},
    {"after", 0, "how much to wait for after either (default: 1s)", VALUE("TIME", store_delay, triggers.after_ns)},
    {"pause", 0, "the least time between such saves (default: 10s)", VALUE("TIME", store_delay, triggers.pause_ns)},
    {"every", 0, "save everything, in files of this length", VALUE("TIME", store_stretch, every_ns)},
    {.heading = "Remote control"},
    {"listen", 0, "serve HTTP on HOST:PORT or a Unix socket (default: 127.0.0.1:7379)",
     VALUE("ADDRESS", store_text, server.listen), .implied = "127.0.0.1:7379"},
    {"token-file", 0, "requests must have the token in this file", VALUE("FILE", store_one_path, server.token_path)},
    {"allow-host", 0, "also answer to this host name; repeatable", VALUE("NAME", store_in_set, server.hosts)},
    {INCLUDE(recording_options, recording)},
    {INCLUDE(view_options, render)},
    {INCLUDE(symbol_options, recording.symbols)},
    {INCLUDE(message_options, messages)},
    {0},
};

static struct error *add_format(struct save_settings *saving, const char *name)
{
    const struct format *format;
    TRY(format_from_name(name, &format));
    if (!ARRAY_HAS(&saving->formats, format))
        ARRAY_PUSH(&saving->formats, format);
    return NULL;
}

static struct error *choose_formats(struct save_settings *saving, const text_list *names)
{
    ARRAY_EACH(name, names) {
        TRY(add_format(saving, *name));
    }
    if (saving->formats.count)
        return NULL;
    TRY(add_format(saving, "perfspy"));
    return add_format(saving, "flamegraph");
}

static struct error *add_span_rule(struct trigger_settings *triggers, const char *text)
{
    const char *colon = strrchr(text, ':');
    uint64_t limit_ns = 0;
    struct error *error = colon && colon > text ? store_duration(colon + 1, &limit_ns)
                                                : error_usage("expected NAME:TIME, not '%s'", text);
    if (error)
        return error_hint(error_context(error, "--on-span"), "For example: --on-span 'Renderer::*:16ms'.");
    ARRAY_PUSH(&triggers->span_rules, (struct span_rule){must_strndup(text, (size_t)(colon - text)), limit_ns});
    return NULL;
}

static struct error *check_combinations(const struct watch_settings *settings)
{
    const struct trigger_settings *triggers = &settings->triggers;
    const struct server_settings *server = &settings->server;
    const struct sampling_settings *sampling = &settings->recording.sampling;
    if ((triggers->after_ns || triggers->pause_ns) && !triggers->on_hold_ns && !settings->on_spans.count)
        return error_usage("--%s needs --on-hold or --on-span", triggers->after_ns ? "after" : "pause");
    if ((server->token_path || server->hosts.count) && !server->listen)
        return error_usage("--%s needs --listen", server->token_path ? "token-file" : "allow-host");
    if (triggers->after_ns >= settings->window_ns)
        return error_hint(error_usage("--after leaves no room in the window for the trigger itself"),
                          "Give a shorter --after, or a longer --window.");
    if (triggers->on_hold_ns && sampling->has_mode && mode_trigger(sampling->mode) != TRIGGER_SWEEP)
        return error_hint(error_usage("--on-hold cannot be combined with --mode %s: holds are timed on the wall clock",
                                      mode_name(sampling->mode)),
                          "Leave out --mode.");
    return NULL;
}

/* The rate can stay as it is: holds are timed, and their stacks taken, apart from the samples. */
static void prepare_for_holds(struct lock_settings *locks, struct trigger_settings *triggers)
{
    triggers->has_named_locks = lock_settings_names(locks).count;
    if (!lock_settings_given(locks)->count)
        ARRAY_PUSH(&locks->tracked, "");
    locks->threshold_ns = MIN(locks->threshold_ns, triggers->on_hold_ns);
}

/* Only samples can tell why a span was slow, and as often as not it was waiting. */
static void prepare_for_spans(struct sampling_settings *sampling, const struct trigger_settings *triggers)
{
    if (!TAKE_VALUE(sampling->has_mode, true))
        sampling->mode = MODE_WALL;
    if (sampling->rate_hz || mode_weighs_bytes(sampling->mode))
        return;
    uint64_t rate_hz = LOWEST_CHOSEN_RATE_HZ;
    ARRAY_EACH(rule, &triggers->span_rules) {
        rate_hz = MAX(rate_hz, SAMPLES_IN_A_SLOW_SPAN * NS_PER_S / rule->limit_ns);
    }
    sampling->rate_hz = (uint32_t)MIN(rate_hz, HIGHEST_CHOSEN_RATE_HZ);
}

struct error *watch_settings_complete(struct watch_settings *settings)
{
    struct trigger_settings *triggers = &settings->triggers;
    TRY(check_combinations(settings));
    TRY(choose_formats(&settings->saving, &settings->format_names));
    ARRAY_EACH(text, &settings->on_spans) {
        TRY(add_span_rule(triggers, *text));
    }
    triggers->after_ns = triggers->after_ns ?: MIN(DEFAULT_AFTER_NS, settings->window_ns / 2);
    triggers->pause_ns = triggers->pause_ns ?: DEFAULT_PAUSE_NS;
    if (triggers->on_hold_ns)
        prepare_for_holds(&settings->recording.locks, triggers);
    if (triggers->span_rules.count)
        prepare_for_spans(&settings->recording.sampling, triggers);
    return NULL;
}

void watch_settings_deinit(struct watch_settings *settings)
{
    ARRAY_FREE(rule, &settings->triggers.span_rules, free(rule->glob));
    free(settings->saving.formats.items);
}
