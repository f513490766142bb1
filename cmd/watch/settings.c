#include "cmd/watch/settings.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/option_fields.h"

#define DEFAULT_WINDOW_NS (30 * NS_PER_S)
#define DEFAULT_AFTER_NS NS_PER_S
#define DEFAULT_PAUSE_NS (10 * NS_PER_S)
#define SHORTEST_STRETCH_NS (100 * NS_PER_MS)
#define SHORTEST_HOLD_NS (2 * NS_PER_MS)

enum {
    DEFAULT_KEEP = 100,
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

static const struct option_spec saving_table[] = {
    {"window", 0, "how much of the past to keep (default: 30s)", VALUE("TIME", store_stretch, watch.window_ns)},
    {"dir", 0, "save here; it is created (default: the current folder)", VALUE("DIR", store_one_path, watch.dir)},
    {"format", 'f', "repeatable (default: perfspy and flamegraph)", VALUE("NAME", store_in_set, watch.formats)},
    {"keep", 0, "saves of each cause that this run keeps, or all (default: 100)", VALUE("N", store_limit, watch.keep)},
    {0},
};

static const struct option_spec trigger_table[] = {
    {"on-hold", 0, "save when a lock or the GIL is held this long", VALUE("TIME", store_hold, watch.on_hold_ns)},
    {"on-span", 0, "save when such a span takes this long; repeatable",
     VALUE("NAME:TIME", store_in_set, watch.on_spans)},
    {"after", 0, "how much to wait for after either (default: 1s)", VALUE("TIME", store_delay, watch.after_ns)},
    {"pause", 0, "the least time between such saves (default: 10s)", VALUE("TIME", store_delay, watch.pause_ns)},
    {"every", 0, "save everything, in files of this length", VALUE("TIME", store_stretch, watch.every_ns)},
    {0},
};

static const struct option_spec remote_table[] = {
    {"listen", 0, "serve HTTP on HOST:PORT or a Unix socket (default: 127.0.0.1:7379)",
     VALUE("ADDRESS", store_text, watch.listen), .implied = "127.0.0.1:7379"},
    {"token-file", 0, "requests must have the token in this file", VALUE("FILE", store_one_path, watch.token_path)},
    {"allow-host", 0, "also answer to this host name; repeatable", VALUE("NAME", store_in_set, watch.hosts)},
    {0},
};

const struct option_group saving_options = {"Saving", saving_table};
const struct option_group trigger_options = {"Triggers", trigger_table};
const struct option_group remote_options = {"Remote control", remote_table};

static struct error *add_format(struct watch_options *options, const char *name)
{
    const struct format *format;
    TRY(format_from_name(name, &format));
    ARRAY_EACH(earlier, &options->formats) {
        if (*earlier == format)
            return NULL;
    }
    ARRAY_PUSH(&options->formats, format);
    return NULL;
}

static struct error *choose_formats(struct watch_options *options)
{
    ARRAY_EACH(name, &options->settings.watch.formats) {
        TRY(add_format(options, *name));
    }
    if (options->formats.count)
        return NULL;
    TRY(add_format(options, "perfspy"));
    return add_format(options, "flamegraph");
}

static struct error *add_span_rule(struct watch_options *options, const char *text)
{
    const char *colon = strrchr(text, ':');
    uint64_t limit_ns = 0;
    struct error *error = colon && colon > text ? store_duration(colon + 1, &limit_ns)
                                                : error_usage("expected NAME:TIME, not '%s'", text);
    if (error)
        return error_hint(error_context(error, "--on-span"), "For example: --on-span 'Renderer::*:16ms'.");
    ARRAY_PUSH(&options->span_rules, (struct span_rule){must_strndup(text, (size_t)(colon - text)), limit_ns});
    return NULL;
}

static struct error *check_combinations(const struct settings *settings)
{
    const struct watch_settings *watch = &settings->watch;
    bool has_triggers = watch->on_hold_ns || watch->on_spans.count;
    enum mode mode = settings->sampling.mode;
    if ((watch->after_ns || watch->pause_ns) && !has_triggers)
        return error_usage("--%s needs --on-hold or --on-span", watch->after_ns ? "after" : "pause");
    if ((watch->token_path || watch->hosts.count) && !watch->listen)
        return error_usage("--%s needs --listen", watch->token_path ? "token-file" : "allow-host");
    if (watch->after_ns >= (watch->window_ns ?: DEFAULT_WINDOW_NS))
        return error_hint(error_usage("--after leaves no room in the window for the trigger itself"),
                          "Give a shorter --after, or a longer --window.");
    if (watch->on_hold_ns && mode != MODE_NOT_GIVEN && mode_trigger(mode) != TRIGGER_SWEEP)
        return error_hint(error_usage("--on-hold cannot be combined with --mode %s: holds are timed on the wall clock",
                                      mode_name(mode)),
                          "Leave out --mode.");
    return NULL;
}

/* The rate can stay as it is: holds are timed, and their stacks taken, apart from the samples. */
static void prepare_for_holds(struct watch_options *options)
{
    static const char *const unnamed[] = {""};
    struct lock_settings *locks = &options->settings.locks;
    const text_list *names = lock_settings_given(locks);
    options->has_named_locks = names->count && *names->items[0];
    if (!names->count)
        locks->tracked = (text_list){(const char **)unnamed, 1, 1};
    locks->threshold_ns = MIN(locks->threshold_ns, options->settings.watch.on_hold_ns);
}

/* Only samples can tell why a span was slow, and as often as not it was waiting. */
static void prepare_for_spans(struct watch_options *options)
{
    struct sampling_settings *sampling = &options->settings.sampling;
    if (sampling->mode == MODE_NOT_GIVEN)
        sampling->mode = MODE_WALL;
    if (sampling->rate_hz || mode_weighs_bytes(sampling->mode))
        return;
    uint64_t rate_hz = LOWEST_CHOSEN_RATE_HZ;
    ARRAY_EACH(rule, &options->span_rules) {
        rate_hz = MAX(rate_hz, SAMPLES_IN_A_SLOW_SPAN * NS_PER_S / rule->limit_ns);
    }
    sampling->rate_hz = (uint32_t)MIN(rate_hz, HIGHEST_CHOSEN_RATE_HZ);
}

struct error *watch_options_init(struct watch_options *options, const struct settings *typed)
{
    *options = (struct watch_options){.settings = *typed};
    struct watch_settings *watch = &options->settings.watch;
    TRY(check_combinations(typed));
    TRY(choose_formats(options));
    ARRAY_EACH(text, &watch->on_spans) {
        TRY(add_span_rule(options, *text));
    }
    watch->window_ns = watch->window_ns ?: DEFAULT_WINDOW_NS;
    watch->after_ns = watch->after_ns ?: MIN(DEFAULT_AFTER_NS, watch->window_ns / 2);
    watch->pause_ns = watch->pause_ns ?: DEFAULT_PAUSE_NS;
    watch->keep = watch->keep ?: DEFAULT_KEEP;
    watch->dir = watch->dir ?: ".";
    if (watch->on_hold_ns)
        prepare_for_holds(options);
    if (options->span_rules.count)
        prepare_for_spans(options);
    return NULL;
}

void watch_options_deinit(struct watch_options *options)
{
    ARRAY_EACH(rule, &options->span_rules) {
        free(rule->glob);
    }
    free(options->span_rules.items);
    free(options->formats.items);
}
