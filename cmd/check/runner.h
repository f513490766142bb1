/* Runs commands again and again under the profiler, for snapshot and check. */
#pragma once

#include "cmd/cli/messages.h"
#include "cmd/cli/signals.h"
#include "cmd/session/inputs.h"
#include "cmd/session/recording_settings.h"
#include "profile/gate/budget.h"
#include "profile/snapshot/snapshot_builder.h"

#define DEFAULT_RUNS 10

struct run_settings {
    struct recording_settings recording;
    struct input_settings filters; /* Only its focus, ignore and spans are used. */
    struct render_options render;
    struct message_settings messages;
    size_t runs; /* 0 if it was not given. */
    size_t warm_ups;
};

OPTION_TABLE(run_options, struct run_settings);

/* A size_t from 1 to the most runs that a snapshot can have. */
MUST_CHECK struct error *store_runs(const char *value, void *field);

struct runner {
    struct run_settings settings; /* The caller's, with a backend and a rate chosen. It owns none of their memory. */
    struct signals *signals;
    struct recorder_cache *cache;
    off_t input_offset; /* Where each run starts to read stdin, or -1. */
    bool shows_progress;
    bool is_interrupted; /* A signal asked us to end. The run that it cut short does not count. */
    struct map told_notes;
};

static inline size_t runner_planned_runs(const struct run_settings *settings)
{
    return settings->runs ?: DEFAULT_RUNS;
}

static inline bool runner_has_filters(const struct run_settings *settings)
{
    return settings->filters.focus.count || settings->filters.ignore.count || settings->filters.spans.count;
}

/* Fails unless the settings have a command that can be measured. */
MUST_CHECK struct error *runner_check_usage(const struct run_settings *settings, bool is_for_budgets);

/* It takes over stdin for the runs: a file is rewound before each, and anything else is replaced by /dev/null. */
void runner_init(struct runner *runner, const struct run_settings *settings, struct signals *signals);
void runner_deinit(struct runner *runner);

/* Each of these fails if the command does. */
MUST_CHECK struct error *runner_warm_up(struct runner *runner, char *const *command);

/* `profile` then lists the holds of the budget's lock. This initialises it, even if it fails. */
MUST_CHECK struct error *runner_record_holds(struct runner *runner, char *const *command, const struct budget *budget,
                                             struct profile *profile);

/* Adds one run, unless it is interrupted. */
MUST_CHECK struct error *runner_add_run(struct runner *runner, char *const *command, struct snapshot_builder *builder);

/* Fails if the filters have left nothing of any of the command's runs. A function that was renamed must not pass for
 * one that takes no time. */
MUST_CHECK struct error *runner_check_filtered(const struct runner *runner, char *const *command,
                                               const struct snapshot_builder *builder);

/* Redraws a line on a terminal. */
void runner_show_progress(const struct runner *runner, size_t done, size_t planned);
