/* perfspy render: reads profiles, filters and merges them, and writes each output. */
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/command.h"
#include "cmd/session/inputs.h"
#include "cmd/session/outputs.h"
#include "profile/analysis/stats.h"

struct render_settings {
    struct input_settings inputs;
    struct output_settings output;
    struct render_options render;
    struct message_settings messages;
};

static bool can_show_threads(const struct profile *profile)
{
    AUTO_FREE thread_total_list threads = stats_threads(profile);
    return threads.count || !profile->samples.count;
}

static void warn_of_cut(const struct outputs *outputs, const struct profile *profile,
                        const struct render_options *options)
{
    bool spells_out_stacks = (options->view.reverse && !options->flamechart) ||
                             ARRAY_ANY(output, &outputs->list, output->format->spells_out_stacks);
    double weight = spells_out_stacks ? view_cut_weight(profile) : 0;
    AUTO_FREE char *warning = weight > 0 ? view_describe_cut(profile, weight) : NULL;
    if (warning)
        message_print("%s", warning);
}

static struct error *run_render(struct invocation *call)
{
    struct render_settings *settings = call->settings;
    settings->inputs.paths = call->operands;
    TRY(inputs_check_usage(&settings->inputs));
    ARRAY_EACH(path, &settings->output.paths) {
        TRY(inputs_check_output(&settings->inputs, *path));
    }
    CLEANUP(outputs_deinit) struct outputs outputs = {0};
    TRY(outputs_open(&outputs, &settings->output, false));
    AUTO_FREE char *stem = inputs_stem(&settings->inputs);
    if (!outputs.list.count)
        TRY(outputs_add_new(&outputs, stem, settings->output.format));

    CLEANUP(profile_deinit) struct profile profile;
    TRY(inputs_read(&settings->inputs, &settings->render,
                    settings->render.flamechart || outputs_need_timeline(&outputs), &profile));
    struct render_options options = settings->render;
    options.view.by_process = profile.has_process_roots;
    if (options.view.by_thread && !can_show_threads(&profile)) {
        message_print("--threads does nothing, as the profile does not tell its threads apart");
        options.view.by_thread = false;
    }
    if (options.title)
        profile.title = profile_add_string(&profile, options.title);
    else if (profile.title != STRING_EMPTY)
        options.title = profile_string(&profile, profile.title);
    warn_of_cut(&outputs, &profile, &options);
    /* Unlike a recording, what could not be written needs no rescue: the inputs remain. */
    if (outputs_write_each(&outputs, &profile, &options))
        call->status = STATUS_FAILED;
    if (!settings->messages.quiet)
        outputs_print_written(&outputs);
    return NULL;
}

#define SETTINGS struct render_settings
static const struct option_spec command_options[] = {
    {INCLUDE(output_options, output)},
    {INCLUDE(filter_options, inputs)},
    {INCLUDE(view_options, render)},
    {.heading = "Time"},
    {"flamechart", 0, "let time run along the flamegraph", FLAG(render.flamechart)},
    {INCLUDE(symbol_options, inputs.symbols)},
    {INCLUDE(plain_message_options, messages)},
    {0},
};

const struct command render_command = {
    .name = "render",
    .summary = "Convert, filter and merge profiles",
    .synopsis = "[OPTIONS] FILE... [-o OUT]",
    .examples = "  perfspy render app.perfspy -o app.svg -o app.pftrace\n"
                "  perfspy render app.perfspy --from 10s --to 12s --flamechart -o stall.svg\n"
                "  perfspy render app.perfspy --span frame --slower-than 16ms -o late.svg\n"
                "  perfspy render monday.pb.gz tuesday.pb.gz --focus '^parse_' -o parsing.svg\n"
                "  perf script | perfspy render -o perf.svg\n",
    .options = command_options,
    .settings_size = sizeof(struct render_settings),
    .max_operands = SIZE_MAX,
    .run = run_render,
};
