/* What the command line asked for, and the groups of options that commands share. Strings point into argv. */
#pragma once

#include "cmd/cli/options.h"
#include "render/render.h"
#include "sampler/recorder.h"
#include "sampler/target/proc.h"

#define MODE_NOT_GIVEN ((enum mode) - 1)

struct target_settings {
    pid_list pids;
    const char *pattern;
    bool newest, all;
    char *const *command;    /* What followed "--", or NULL. */
    bool keeps_command_line; /* Outputs have all of it, and not only the program and its script. */
};

struct sampling_settings {
    uint64_t duration_ns; /* 0 for no limit. */
    uint32_t rate_hz;     /* 0 if it was not given. */
    enum backend_choice backend;
    enum mode mode; /* Or MODE_NOT_GIVEN. */
    text_list thread_globs;
    bool subprocesses;
    bool native;
    bool kernel;
    bool locals;
    size_t max_memory_bytes; /* 0 if it was not given. */
};

struct lock_settings {
    text_list held, waiting; /* Names, each once. An empty one stands for an option that was given without any. */
    text_list tracked;       /* Those whose holders are noted while every sample is kept. */
    uint64_t threshold_ns;
    bool uncontended;
    const char *log_path;
};

struct trace_settings {
    text_list patterns;
    size_t config_count; /* The last so many are from the config file. */
    bool qt_events;
    const char *config_path; /* Or NULL. */
};

/* For a saved profile. Threads and locks are chosen by the same settings as in a recording. */
struct filter_settings {
    uint64_t from_ns, to_ns; /* From the start of the recording; 0 for no limit. */
    text_list focus, ignore; /* Regular expressions. */
    text_list spans;         /* Globs. */
    uint64_t slower_than_ns;
};

struct report_settings {
    const char *function; /* Or NULL. */
    size_t limit;         /* Rows in a table; 0 if it was not given. */
    bool normalizes;      /* A diff compares shares of the whole. */
};

/* For snapshot and check. */
struct gate_settings {
    size_t runs, max_runs; /* 0 if it was not given. */
    size_t warm_ups;
    const char *baseline_path, *against; /* Or NULL. */
    double tolerance_pct;
    text_list budgets;
    bool update;
};

/* For watch and top. Times are 0, and texts NULL, where they were not given. */
struct watch_settings {
    uint64_t window_ns;
    uint64_t on_hold_ns;
    text_list on_spans; /* "NAME:TIME" */
    uint64_t every_ns, after_ns, pause_ns;
    const char *dir;
    text_list formats;
    size_t keep;
    const char *listen, *token_path;
    text_list hosts;
    uint64_t interval_ns;
};

struct symbol_settings {
    text_list debug_dirs;
    bool use_debuginfod;
};

struct output_settings {
    text_list paths;
    const struct format *format; /* NULL to go by each path's ending. */
    const char *result_format;   /* The same, for the result of check or diff. */
};

struct settings {
    struct target_settings target;
    struct sampling_settings sampling;
    struct lock_settings locks;
    struct trace_settings trace;
    struct filter_settings filter;
    struct report_settings report;
    struct gate_settings gate;
    struct watch_settings watch;
    struct symbol_settings symbols;
    struct render_options render;
    struct output_settings output;
    text_list operands;
    bool quiet, json, csv, help;
};

extern const struct option_group target_options, sampling_options, lock_options, tracing_options, hold_options,
    capture_options, dump_options, symbol_options, view_options, output_options, filter_options, chart_options,
    report_options, csv_options, run_options, snapshot_options, check_options, diff_options, message_options,
    plain_message_options;

/* As --mode spells them, by enum mode. */
extern const char *const clock_mode_names[];

/* Sets the defaults. */
void settings_init(struct settings *settings);
void settings_deinit(struct settings *settings);

/* Fails if the lock options contradict each other or --mode. */
MUST_CHECK struct error *settings_check_locks(const struct settings *settings);

/* The same, or if the chosen backend cannot capture what the other options ask for. */
MUST_CHECK struct error *settings_check_conflicts(const struct settings *settings);

/* Those of whichever lock option was given. */
const text_list *lock_settings_given(const struct lock_settings *locks);

/* Whose samples the lock options keep. */
enum lock_role lock_settings_role(const struct lock_settings *locks);

/* The locks that were named: none if the option had no name. The list points into `locks`. */
text_list lock_settings_names(const struct lock_settings *locks);

/* The one that was given, or else the default for these options. */
enum mode settings_mode(const struct settings *settings);
