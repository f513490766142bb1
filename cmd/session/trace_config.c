#include "cmd/session/trace_config.h"

#include "base/memory.h"
#include "base/spelling.h"
#include "cmd/cli/messages.h"
#include "render/import/input.h"

#define KEY_LISTS "callable_lists"
#define KEY_CHOSEN "trace_callables"
#define KEY_QT_EVENTS "trace_qt_events"
#define KEY_FILE "trace_file_on_start"

enum {
    MAX_SIZE_MB = 4
};

static struct error *parse(const char *path, json_t **document)
{
    CLEANUP(input_close) struct input input;
    TRY(input_open(&input, path));
    TRY(input_begin_text(&input));
    TRY(input_read_all(&input, MAX_SIZE_MB));
    json_error_t problem;
    *document = json_loadb(input.unread.start, span_size(input.unread), JSON_REJECT_DUPLICATES, &problem);
    if (*document)
        return NULL;
    struct error *error = error_new("line %d, column %d: %s", problem.line, problem.column, problem.text);
    return input_explain(&input, error_hint(error, "It must be JSON in UTF-8 or UTF-16: double quotes, each key once, "
                                                   "no comments, and no comma before a closing bracket."));
}

static struct error *wrong_type(const char *what, const char *wanted, const json_t *value)
{
    static const char *const types[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "an array", [JSON_STRING] = "a string", [JSON_INTEGER] = "a number",
        [JSON_REAL] = "a number",    [JSON_TRUE] = "true",      [JSON_FALSE] = "false",     [JSON_NULL] = "null"};
    return error_new("%s must be %s, but is %s", what, wanted, types[json_typeof(value)]);
}

/* A slip of the keyboard would lose the trace. Any other key may be a comment, or be meant for napari. */
static struct error *check_key(const char *path, const char *key)
{
    static const char *const known[] = {KEY_LISTS, KEY_CHOSEN, KEY_QT_EVENTS, KEY_FILE};
    struct spelling spelling = {.typed = key};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(key, known[i]) == 0)
            return NULL;
        spelling_consider(&spelling, known[i]);
    }
    if (spelling.nearest)
        return error_hint(error_new("unknown key \"%s\"", key), "Did you mean \"%s\"?", spelling.nearest);
    message_print("%s: ignoring the unknown key \"%s\"", path, key);
    message_detail("The keys are " KEY_LISTS ", " KEY_CHOSEN ", " KEY_QT_EVENTS " and " KEY_FILE ".");
    return NULL;
}

/* Null is as good as absent. */
static json_t *member(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static struct error *check_names(const char *key, const json_t *names)
{
    AUTO_FREE char *quoted = must_format("\"%s\"", key);
    if (!json_is_array(names))
        return wrong_type(quoted, "an array of names", names);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const json_t *name = json_array_get(names, i);
        AUTO_FREE char *place = must_format("item %zu of %s", i + 1, quoted);
        if (!json_is_string(name))
            return wrong_type(place, "a string", name);
        if (!json_string_length(name))
            return error_new("%s is empty", place);
    }
    return NULL;
}

static struct error *unknown_list(json_t *lists, const char *name)
{
    struct spelling spelling = {.typed = name};
    for (void *at = json_object_iter(lists); at; at = json_object_iter_next(lists, at))
        spelling_consider(&spelling, json_object_iter_key(at));
    struct error *error = error_new("unknown list \"%s\" in \"" KEY_CHOSEN "\"", name);
    return spelling.nearest ? error_hint(error, "Did you mean \"%s\"?", spelling.nearest)
                            : error_hint(error, "Each name there must be a key of \"" KEY_LISTS "\".");
}

static struct error *read_callables(const json_t *document, struct trace_settings *trace)
{
    json_t *lists = member(document, KEY_LISTS), *chosen = member(document, KEY_CHOSEN);
    if (lists && !json_is_object(lists))
        return wrong_type("\"" KEY_LISTS "\"", "an object of named lists", lists);
    for (void *at = json_object_iter(lists); at; at = json_object_iter_next(lists, at))
        TRY(check_names(json_object_iter_key(at), json_object_iter_value(at)));
    if (chosen)
        TRY(check_names(KEY_CHOSEN, chosen));
    size_t typed_count = trace->patterns.count;
    for (size_t i = 0; i < json_array_size(chosen); i++) {
        const char *name = json_string_value(json_array_get(chosen, i));
        const json_t *list = json_object_get(lists, name);
        if (!list)
            return unknown_list(lists, name);
        for (size_t j = 0; j < json_array_size(list); j++)
            TRY(store_in_set(json_string_value(json_array_get(list, j)), &trace->patterns));
    }
    trace->config_count = trace->patterns.count - typed_count;
    return NULL;
}

/* napari takes false and the empty string for no file. */
static struct error *read_trace_file(struct trace_config *config)
{
    const json_t *file = member(config->document, KEY_FILE);
    if (file && !json_is_string(file) && !json_is_false(file))
        return wrong_type("\"" KEY_FILE "\"", "a path", file);
    if (!json_string_length(file))
        return NULL;
    config->trace_path = json_string_value(file);
    struct error *error = format_from_path(config->trace_path, &config->trace_format);
    if (error)
        return error_hint(error, "End \"" KEY_FILE "\" in .json for a Chrome trace, or in .pftrace or .perfspy.");
    const char *ending = strrchr(config->trace_path, '.');
    if (strcmp(ending, ".json") == 0 && !strstr(config->trace_path, ".speedscope.json"))
        return format_from_name("chrometrace", &config->trace_format);
    return NULL;
}

static struct error *read_config(const char *path, struct trace_settings *trace, struct trace_config *config)
{
    TRY(parse(path, &config->document));
    json_t *document = config->document;
    if (!json_is_object(document))
        return wrong_type("the whole file", "an object", document);
    for (void *at = json_object_iter(document); at; at = json_object_iter_next(document, at))
        TRY(check_key(path, json_object_iter_key(at)));
    const json_t *qt_events = member(document, KEY_QT_EVENTS);
    if (qt_events && !json_is_boolean(qt_events))
        return wrong_type("\"" KEY_QT_EVENTS "\"", "true or false", qt_events);
    trace->qt_events |= json_is_true(qt_events);
    TRY(read_callables(document, trace));
    return read_trace_file(config);
}

struct error *trace_config_apply(struct trace_settings *trace, struct trace_config *config)
{
    *config = (struct trace_config){0};
    const char *path = trace->config_path;
    struct error *error = path ? read_config(path, trace, config) : NULL;
    return error ? error_context(error, "cannot use --config %s", path) : NULL;
}

void trace_config_deinit(struct trace_config *config)
{
    json_decref(config->document);
}
