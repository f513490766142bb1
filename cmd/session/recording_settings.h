/* What to record and how: the settings that every command which samples has as one member of its own. */
#pragma once

#include "cmd/session/lock_settings.h"
#include "cmd/session/symbol_settings.h"
#include "cmd/session/target.h"
#include "cmd/session/trace_config.h"
#include "sampler/recorder.h"

struct sampling_settings {
    uint64_t duration_ns; /* 0 for no limit. */
    uint32_t rate_hz;     /* 0 if it was not given. */
    bool has_mode;        /* Whether `mode` was given. See recording_mode(). */
    enum mode mode;
    enum backend_choice backend;
    text_list thread_globs;
    bool subprocesses, native, kernel, locals, tasks;
    size_t max_memory_bytes; /* 0 if it was not given. */
};

struct recording_settings {
    struct target_settings target;
    struct sampling_settings sampling;
    struct lock_settings locks;
    struct trace_settings trace;
    struct symbol_settings symbols;
    bool offers_tasks; /* The command has --tasks, so a note may point to it. */
};

OPTION_TABLE(recording_options, struct recording_settings); /* Sampling, Locks, Spans and Capture */
OPTION_TABLE(span_options, struct recording_settings);
OPTION_TABLE(capture_options, struct recording_settings);
OPTION_TABLE(all_threads_capture_options, struct recording_settings); /* The same without --thread. */

/* Rows that several tables have. The member for a mode is the whole struct sampling_settings. */
#define DURATION_OPTION(member) \
    "duration", 'd', "30, 1.5s, 500ms, 2m (default: until Ctrl-C or exit)", VALUE("TIME", store_time_limit, member)
#define MODE_OPTION(help, member) "mode", 0, help, VALUE("NAME", store_mode, member), .choice = mode_choice
#define IDLE_OPTION(member) \
    "idle", 'i', "count sleeping threads too: --mode wall", FIELD(member), .store = store_mode, .implied = "wall"

const char *mode_choice(size_t index);
MUST_CHECK struct error *store_mode(const char *value, void *field);

/* The mode that was given, or else the default for the other options. */
enum mode recording_mode(const struct recording_settings *settings);

/* Fails if the options contradict each other. It does not look at those of the target. */
MUST_CHECK struct error *recording_check_usage(const struct recording_settings *settings);

/* What the settings ask of a recorder of those processes. The result points into both arguments. */
struct recorder_options recording_to_recorder(const struct recording_settings *settings, const pid_list *pids);
