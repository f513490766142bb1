/* perfspy report: tables of a profile's hot functions, threads, spans and locks. */
#include <string.h>

#include "base/memory.h"
#include "base/spelling.h"
#include "cmd/cli/messages.h"
#include "cmd/command.h"
#include "cmd/session/inputs.h"
#include "cmd/session/rendering.h"
#include "render/report/profile_report.h"

struct report_settings {
    struct input_settings inputs;
    struct render_options render;
    struct message_settings messages;
    const char *function; /* Or NULL. */
    size_t limit;         /* Rows in a table; 0 if it was not given. */
};

enum {
    MAX_SUGGESTIONS = 8
};

/* A function's name without the " (file)" or the "_[k]" that follows it. */
static char *bare_name(const char *name)
{
    const char *end = strstr(name, " (") ?: strstr(name, "_[k]");
    return end ? must_strndup(name, (size_t)(end - name)) : must_strdup(name);
}

static const char *without_scopes(const char *name)
{
    const char *start = name + strlen(name);
    while (start > name && !strchr(".:", start[-1]))
        start--;
    return start;
}

/* How well a name matches what the user typed, the best first. */
enum likeness {
    LIKENESS_EXACT,
    LIKENESS_BARE,
    LIKENESS_UNSCOPED,
    LIKENESS_NEAR,
    LIKENESS_NONE
};

static enum likeness liken(const char *typed, const char *name)
{
    if (strcmp(typed, name) == 0)
        return LIKENESS_EXACT;
    AUTO_FREE char *bare = bare_name(name);
    if (strcmp(typed, bare) == 0)
        return LIKENESS_BARE;
    if (strcmp(typed, without_scopes(bare)) == 0)
        return LIKENESS_UNSCOPED;
    struct spelling spelling = {.typed = typed};
    spelling_consider(&spelling, bare);
    spelling_consider(&spelling, without_scopes(bare));
    AUTO_FREE char *typed_bare = bare_name(typed);
    return spelling.nearest || strcasestr(name, typed) || strcmp(typed_bare, bare) == 0 ? LIKENESS_NEAR : LIKENESS_NONE;
}

static struct error *suggest(struct error *error, const char *heading, function_list *candidates)
{
    function_list_sort_by_total(candidates);
    AUTO_FREE char *hint = must_strdup(heading);
    for (size_t i = 0; i < candidates->count && i < MAX_SUGGESTIONS; i++)
        must_append(&hint, "\n  %s", candidates->items[i].name);
    if (candidates->count > MAX_SUGGESTIONS)
        must_append(&hint, "\n  and %zu more", candidates->count - MAX_SUGGESTIONS);
    return error_hint(error, "%s", hint);
}

static struct error *find_function(const struct stats *stats, const char *typed, const struct function_total **found)
{
    enum likeness best = LIKENESS_NEAR;
    AUTO_FREE function_list candidates = {0};
    ARRAY_EACH(function, &stats->functions) {
        enum likeness likeness = liken(typed, function->name);
        if (likeness > best)
            continue;
        if (likeness < best)
            candidates.count = 0;
        best = likeness;
        ARRAY_PUSH(&candidates, *function);
        *found = function;
    }
    if (best == LIKENESS_NEAR)
        return suggest(error_new("no sample has a function called '%s'", typed),
                       candidates.count ? "The nearest names are:" : "Leave out --function to list them.", &candidates);
    if (candidates.count > 1)
        return suggest(error_new("several functions are called '%s'", typed), "Give one of these:", &candidates);
    return NULL;
}

static struct error *run_report(struct invocation *call)
{
    struct report_settings *settings = call->settings;
    settings->inputs.paths = call->operands;
    TRY(inputs_check_usage(&settings->inputs));
    if (settings->render.source_folder && !settings->function)
        return error_hint(error_usage("--source needs --function"), "It shows the text of that function's hot lines.");
    CLEANUP(profile_deinit) struct profile profile;
    TRY(inputs_read(&settings->inputs, &settings->render, false, &profile));
    CLEANUP(stats_deinit) struct stats stats;
    stats_init(&stats, &profile, settings->render.view.has_full_paths);

    CLEANUP(source_text_deinit) struct source_text source;
    const char *folder = settings->render.source_folder;
    TRY(source_text_read(&source, &profile, folder));
    if (folder && !source.found_count)
        message_print("none of the profile's source files is under %s", folder);

    struct filter filter = inputs_filter(&settings->inputs, &settings->render.view);
    struct profile_report report = {
        .profile = &profile,
        .stats = &stats,
        .source = &source,
        .view = settings->render.view,
        .limit = option_limit_or_default(settings->limit, settings->messages.json),
        .is_filtered = !filter_keeps_all(&filter),
    };
    report.view.by_process |= ARRAY_ANY(thread, &profile.threads, thread->pid != profile.threads.items[0].pid);
    if (settings->function)
        TRY(find_function(&stats, settings->function, &report.subject));
    if (settings->messages.json)
        message_json(profile_report_json(&report));
    else
        profile_report_write(TEXT_DOCUMENT(stdout), &report);
    return NULL;
}

#define SETTINGS struct report_settings
static const struct option_spec command_options[] = {
    {.heading = "Report"},
    {"function", 0, "show this function's callers, callees and hot lines", VALUE("NAME", store_text, function)},
    {SOURCE_OPTION(render.source_folder)},
    {"by-program", 0, "list programs too (default for --cgroup and --system)", FLAG(render.view.by_program)},
    {LIMIT_OPTION(limit)},
    {FULL_FILENAMES_OPTION(render.view.has_full_paths)},
    {INCLUDE(filter_options, inputs)},
    {INCLUDE(symbol_options, inputs.symbols)},
    {INCLUDE(message_options, messages)},
    {0},
};

const struct command report_command = {
    .name = "report",
    .summary = "List a profile's hot functions, threads, spans and locks",
    .synopsis = "[OPTIONS] FILE...",
    .examples = "  perfspy report app.perfspy\n"
                "  perfspy report app.perfspy --function parse_row\n"
                "  perfspy report app.perfspy --thread 'worker*' --from 10s --json\n",
    .options = command_options,
    .settings_size = sizeof(struct report_settings),
    .max_operands = SIZE_MAX,
    .run = run_report,
};
