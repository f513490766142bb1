#include "support/recording.h"

#include <jansson.h>
#include <string.h>

#include "support/command.h"
#include "support/scratch.h"

/* Criterion gives each test a process of its own. */
static const char *backend = "auto";

void backend_select(const char *name)
{
    if (strcmp(name, "ebpf") == 0)
        require_root("eBPF");
    backend = name;
}

const char *backend_selected(void)
{
    return backend;
}

struct recording recording_start_with(const struct workload *workload, const char *const *options)
{
    const char *program = PERFSPY_PROGRAM, *output_path = scratch_path("recording.folded");
    const char *const *argv = ARGV(program, "record", "--json", "--backend", backend, "-o", output_path);
    if (!command_has(options, "--rate"))
        options = command_join(ARGV("--rate", "2000"), options);
    if (workload && !command_has(options, "--duration"))
        options = command_join(ARGV("--duration", "500ms"), options);
    if (workload)
        options = command_join(ARGV("--pid", scratch_format("%d", workload->pid)), options);

    struct recording recording = {.process = process_start(command_join(argv, options)), .output_path = output_path};
    process_await_output(&recording.process, "perfspy: sampling ");
    return recording;
}

struct folded recording_finish(struct recording *recording)
{
    struct outcome outcome = process_finish(&recording->process);
    cr_assert_eq(outcome.status, 0, "perfspy exited with %d:\n%s", outcome.status, outcome.err);
    struct folded profile = folded_parse(scratch_read(recording->output_path));
    profile.summary = outcome.out;
    profile.messages = outcome.err;
    return profile;
}

struct folded record_with(const struct workload *workload, const char *const *options)
{
    struct recording recording = recording_start_with(workload, options);
    return recording_finish(&recording);
}

double recording_figure(const struct folded *profile, const char *key)
{
    json_t *summary = json_loads(profile->summary, 0, NULL);
    const json_t *figure = json_object_get(summary, key);
    cr_assert(json_is_number(figure), "the summary has no number \"%s\":\n%s", key, profile->summary);
    double value = json_number_value(figure);
    json_decref(summary);
    return value;
}
