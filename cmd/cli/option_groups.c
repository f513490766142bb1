/* The groups of options that settings.h declares. */
#include "cmd/cli/option_fields.h"

#define FULL_FILENAMES "full-filenames", 0, "show source files with their folders", FLAG(render.view.has_full_paths)
#define DURATION \
    "duration", 'd', "30, 1.5s, 500ms, 2m (default: until Ctrl-C or exit)", \
        VALUE("TIME", store_time_limit, sampling.duration_ns)
#define LOCK_NAME(member) VALUE("NAME", store_in_set, member), .implied = ""
#define THRESHOLD VALUE("TIME", store_duration, locks.threshold_ns)
#define THREAD \
    "thread", 0, "only threads with this name or id; repeatable", VALUE("GLOB", store_in_list, sampling.thread_globs)
#define QUIET "quiet", 'q', "print only warnings and errors", FLAG(quiet)
#define HELP "help", 'h', "print this help", FLAG(help)
#define GIL FIELD(locks.held), .store = store_in_set, .implied = "gil"
#define LOCK_HELD "lock-held", 0, "only the thread that holds this lock; repeatable", LOCK_NAME(locks.held)
#define GIL_HELD "gil", 'g', "only the thread that holds the GIL: --lock-held gil", GIL
#define LOCK_WAITING "lock-waiting", 0, "only the threads that wait for this lock; repeatable", LOCK_NAME(locks.waiting)
#define MODE(help) "mode", 0, help, .value_name = "NAME", CHOICE(clock_mode_names, sampling.mode)
#define IDLE \
    "idle", 'i', "count sleeping threads too: --mode wall", CHOICE(clock_mode_names, sampling.mode), .implied = "wall"
#define OUTPUT(help) "output", 'o', help, VALUE("FILE", store_path, output.paths)
#define RESULT_FORMAT(help) "format", 'f', help, VALUE("NAME", store_text, output.result_format)
#define LIMIT \
    "limit", 0, "rows in a table, or all (default: 20, and all in JSON)", VALUE("N", store_limit, report.limit)

static const char *const backends[] = {
    [BACKEND_AUTO] = "auto", [BACKEND_EBPF] = "ebpf", [BACKEND_PTRACE] = "ptrace", NULL};
const char *const clock_mode_names[] = {
    [MODE_CPU] = "cpu", [MODE_WALL] = "wall", [MODE_OFF_CPU] = "off-cpu", [MODE_MEMORY] = "memory", NULL};

static const struct option_spec target_table[] = {
    {"pid", 'p', "a running process; repeatable", VALUE("PID", store_pid, target.pids)},
    {"pgrep", 0, "the process whose command line matches", VALUE("PATTERN", store_text, target.pattern)},
    {"newest", 0, "of several matches, the one that started last", FLAG(target.newest)},
    {"all", 0, "of several matches, every one", FLAG(target.all)},
    {0},
};

static const struct option_spec sampling_table[] = {
    {DURATION},
    {"rate", 'r', "samples a second, up to 10000 (default: 100; memory 1000)",
     VALUE("HZ", store_rate, sampling.rate_hz)},
    {MODE("what to count")},
    {IDLE},
    {0},
};

static const struct option_spec lock_table[] = {
    {LOCK_HELD},
    {GIL_HELD},
    {LOCK_WAITING},
    {"track-lock", 0, "keep every sample, and note who holds this lock; repeatable",
     VALUE("NAME", store_in_set, locks.tracked)},
    {"threshold", 0, "save holds at least this long (default: 10ms)", THRESHOLD},
    {0},
};

static const struct option_spec tracing_table[] = {
    {"trace", 0, "a span for each call of this function or callable; repeatable",
     VALUE("GLOB", store_in_set, trace.patterns)},
    {"trace-qt-events", 0, "a span for each event that Qt delivers", FLAG(trace.qt_events)},
    {"config", 0, "read what to trace from JSON", VALUE("FILE", store_one_path, trace.config_path)},
    {0},
};

static const struct option_spec hold_table[] = {
    {"lock", 0, "repeatable (default: the GIL, or else every lock)", VALUE("NAME", store_in_set, locks.held)},
    {"lock-held", 0, "the same, as record spells it", LOCK_NAME(locks.held)},
    {"gil", 'g', "--lock gil", GIL},
    {"threshold", 0, "list holds at least this long (default: 10ms)", THRESHOLD},
    {"uncontended", 0, "also list holds that kept no thread waiting", FLAG(locks.uncontended)},
    {"log", 0, "append the holds to this file, not to stdout", VALUE("FILE", store_one_path, locks.log_path)},
    {DURATION},
    {"rate", 'r', "looks at the locks a second (default: 1000)", VALUE("HZ", store_rate, sampling.rate_hz)},
    {FULL_FILENAMES},
    {0},
};

static const struct option_spec capture_table[] = {
    {"backend", 0, "how to sample", .value_name = "NAME", CHOICE(backends, sampling.backend)},
    {"nonblocking", 0, "never stop the target: --backend ebpf", CHOICE(backends, sampling.backend), .implied = "ebpf"},
    {THREAD},
    {"subprocesses", 's', "follow children, with a root frame for each process", FLAG(sampling.subprocesses)},
    {"native", 'n', "in Python, interleave native frames", FLAG(sampling.native)},
    {"kernel", 0, "add kernel frames (eBPF only)", FLAG(sampling.kernel)},
    {"command-line", 0, "keep the target's arguments in outputs, passwords and all", FLAG(target.keeps_command_line)},
    {0},
};

static const struct option_spec dump_table[] = {
    {"locals", 'l', "show the variables of Python frames (ptrace only)", FLAG(sampling.locals)},
    {FULL_FILENAMES},
    {0},
};

static const struct option_spec symbol_table[] = {
    {"debug-dir", 0, "also look here for debug files; repeatable", VALUE("DIR", store_folder, symbols.debug_dirs)},
    {"debuginfod", 0, "fetch debug files from $DEBUGINFOD_URLS", FIELD(symbols.use_debuginfod),
     .store = store_debuginfod},
    {0},
};

static const struct option_spec view_table[] = {
    {"threads", 't', "a root frame for each thread", FLAG(render.view.by_thread)},
    {"lines", 0, "split native functions by source line", FLAG(render.view.by_line)},
    {"function", 'F', "merge Python frames by function, with its first line", FLAG(render.view.by_function)},
    {"nolineno", 0, "merge Python frames by function, with no line", FLAG(render.view.hides_lines)},
    {FULL_FILENAMES},
    {"reverse", 0, "merge stacks from the leaf, to show who calls what", FLAG(render.view.reverse)},
    {"icicle", 0, "draw the root at the top", FLAG(render.icicle)},
    {"title", 0, "the flamegraph's heading", VALUE("TEXT", store_text, render.title)},
    {"min-width", 0, "leave out narrower frames (default: 0.01)",
     VALUE("PERCENT", store_percent, render.min_width_percent)},
    {0},
};

static const struct option_spec output_table[] = {
    {OUTPUT(".svg, .perfspy, .json, .folded, .pftrace, .pb.gz, or -; repeatable")},
    {"format", 'f', "flamegraph, folded, pprof and so on, whatever the ending",
     VALUE("NAME", store_format, output.format)},
    {0},
};

static const struct option_spec filter_table[] = {
    {"from", 0, "only from this long after the recording's start", VALUE("TIME", store_offset, filter.from_ns)},
    {"to", 0, "only until this long after it", VALUE("TIME", store_duration, filter.to_ns)},
    {THREAD},
    {"focus", 0, "only stacks with a frame that matches; repeatable", VALUE("REGEX", store_regex, filter.focus)},
    {"ignore", 0, "no stacks with a frame that matches; repeatable", VALUE("REGEX", store_regex, filter.ignore)},
    {"span", 0, "only what happened during spans of this name; repeatable", VALUE("GLOB", store_in_list, filter.spans)},
    {"slower-than", 0, "only during spans that took longer", VALUE("TIME", store_duration, filter.slower_than_ns)},
    {LOCK_HELD},
    {GIL_HELD},
    {LOCK_WAITING},
    {0},
};

static const struct option_spec chart_table[] = {
    {"flamechart", 0, "let time run along the flamegraph", FLAG(render.flamechart)},
    {0},
};

static const struct option_spec report_table[] = {
    {"function", 0, "show this function's callers and callees", VALUE("NAME", store_text, report.function)},
    {LIMIT},
    {FULL_FILENAMES},
    {0},
};

static const struct option_spec run_table[] = {
    {"runs", 0, "how many to measure (default: 10)", VALUE("N", store_runs, gate.runs)},
    {"warm-up", 0, "how many to throw away first (default: 1)", VALUE("N", store_runs_or_none, gate.warm_ups)},
    {"duration", 'd', "sample only this much of each run", VALUE("TIME", store_time_limit, sampling.duration_ns)},
    {"rate", 'r', "samples a second (default: 10000 for CPU time by eBPF, else 4000)",
     VALUE("HZ", store_rate, sampling.rate_hz)},
    {MODE("which time to count")},
    {IDLE},
    {LOCK_HELD},
    {GIL_HELD},
    {LOCK_WAITING},
    {0},
};

static const struct option_spec snapshot_table[] = {
    {OUTPUT("the snapshot, or - (default: perf.snap)")},
    {0},
};

static const struct option_spec check_table[] = {
    {"baseline", 0, "compare with this snapshot", VALUE("FILE", store_one_path, gate.baseline_path)},
    {"against", 0, "compare with this command, in turns", VALUE("COMMAND", store_text, gate.against)},
    {"tolerance", 0, "by how much a function may grow (default: 5%)",
     VALUE("PERCENT", store_tolerance, gate.tolerance_pct)},
    {"budget", 0, "'encode<=20%', 'encode<=1s' or 'hold:gil<=10ms'; repeatable",
     VALUE("RULE", store_in_list, gate.budgets)},
    {"max-runs", 0, "go on to this many while in doubt (default: 30, or --runs)",
     VALUE("N", store_runs, gate.max_runs)},
    {"update", 0, "make these runs the new baseline", FLAG(gate.update)},
    {OUTPUT(".md, .xml (JUnit), .svg, .json or .txt; repeatable")},
    {RESULT_FORMAT("markdown, junit, flamegraph, json or text, whatever the ending")},
    {0},
};

static const struct option_spec diff_table[] = {
    {"normalize", 0, "compare shares of the whole, not amounts", FLAG(report.normalizes)},
    {LIMIT},
    {OUTPUT(".svg, .md, .json or .txt; repeatable")},
    {RESULT_FORMAT("flamegraph, markdown, json or text, whatever the ending")},
    {0},
};

static const struct option_spec csv_table[] = {
    {"csv", 0, "print the rows as CSV", FLAG(csv)},
    {0},
};

static const struct option_spec plain_message_table[] = {
    {QUIET},
    {HELP},
    {0},
};

static const struct option_spec message_table[] = {
    {QUIET},
    {"json", 'j', "print the result on stdout as JSON", FLAG(json)},
    {HELP},
    {0},
};

const struct option_group target_options = {"Target", target_table};
const struct option_group sampling_options = {"Sampling", sampling_table};
const struct option_group lock_options = {"Locks", lock_table};
const struct option_group tracing_options = {"Spans", tracing_table};
const struct option_group hold_options = {"Holds", hold_table};
const struct option_group capture_options = {"Capture", capture_table};
const struct option_group dump_options = {"Frames", dump_table};
const struct option_group symbol_options = {"Names", symbol_table};
const struct option_group view_options = {"View", view_table};
const struct option_group output_options = {"Output", output_table};
const struct option_group filter_options = {"Filters", filter_table};
const struct option_group chart_options = {"Time", chart_table};
const struct option_group report_options = {"Report", report_table};
const struct option_group run_options = {"Runs", run_table};
const struct option_group snapshot_options = {"Output", snapshot_table};
const struct option_group check_options = {"Check", check_table};
const struct option_group diff_options = {"Difference", diff_table};
const struct option_group csv_options = {"Rows", csv_table};
const struct option_group message_options = {"Messages", message_table};
const struct option_group plain_message_options = {"Messages", plain_message_table};
