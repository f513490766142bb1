#include "cmd/settings.h"

#include "base/memory.h"
#include "cmd/option_values.h"

#define FIELD(member) .offset = offsetof(struct settings, member)
#define FLAG(member) FIELD(member), .store = store_true
#define VALUE(name, function, member) .value_name = (name), .store = (function), FIELD(member)
#define CHOICE(names, member) .choices = (names), FIELD(member)
#define FULL_FILENAMES "full-filenames", 0, "show source files with their folders", FLAG(render.view.has_full_paths)

enum {
    DEFAULT_RATE_HZ = 100
};

static const char *const backends[] = {
    [BACKEND_AUTO] = "auto", [BACKEND_EBPF] = "ebpf", [BACKEND_PTRACE] = "ptrace", NULL};
static const char *const modes[] = {[MODE_CPU] = "cpu", NULL};

static const struct option_spec target_table[] = {
    {"pid", 'p', "a running process; repeatable", VALUE("PID", store_pid, target.pids)},
    {"pgrep", 0, "the process whose command line matches", VALUE("PATTERN", store_text, target.pattern)},
    {"newest", 0, "of several matches, the one that started last", FLAG(target.newest)},
    {"all", 0, "of several matches, every one", FLAG(target.all)},
    {0},
};

static const struct option_spec sampling_table[] = {
    {"duration", 'd', "30, 1.5s, 500ms, 2m (default: until Ctrl-C or exit)",
     VALUE("TIME", store_time_limit, sampling.duration_ns)},
    {"rate", 'r', "samples a second, up to 10000 (default: 100)", VALUE("HZ", store_rate, sampling.rate_hz)},
    {"mode", 0, "which time to count", .value_name = "NAME", CHOICE(modes, sampling.mode)},
    {0},
};

static const struct option_spec capture_table[] = {
    {"backend", 0, "how to sample", .value_name = "NAME", CHOICE(backends, sampling.backend)},
    {"nonblocking", 0, "never stop the target: --backend ebpf", CHOICE(backends, sampling.backend), .implied = "ebpf"},
    {"thread", 0, "only threads with this name or id; repeatable", VALUE("GLOB", store_in_list, sampling.thread_globs)},
    {"subprocesses", 's', "follow children, with a root frame for each process", FLAG(sampling.subprocesses)},
    {"native", 'n', "in Python, interleave native frames", FLAG(sampling.native)},
    {"kernel", 0, "add kernel frames (eBPF only)", FLAG(sampling.kernel)},
    {0},
};

static const struct option_spec dump_table[] = {
    {"locals", 'l', "show the variables of Python frames (ptrace only)", FLAG(sampling.locals)},
    {FULL_FILENAMES},
    {0},
};

static const struct option_spec symbol_table[] = {
    {"debug-dir", 0, "also look here for debug files; repeatable", VALUE("DIR", store_folder, symbols.debug_dirs)},
    {"debuginfod", 0, "fetch debug files from $DEBUGINFOD_URLS", FLAG(symbols.use_debuginfod)},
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
    {"output", 'o', ".svg, .json, .folded, or - for stdout; repeatable", VALUE("FILE", store_path, output.paths)},
    {"format", 'f', "flamegraph, speedscope or folded, whatever the ending",
     VALUE("NAME", store_format, output.format)},
    {0},
};

static const struct option_spec message_table[] = {
    {"quiet", 'q', "print only warnings and errors", FLAG(quiet)},
    {"json", 'j', "print the result on stdout as JSON", FLAG(json)},
    {"help", 'h', "print this help", FLAG(help)},
    {0},
};

const struct option_group target_options = {"Target", target_table};
const struct option_group sampling_options = {"Sampling", sampling_table};
const struct option_group capture_options = {"Capture", capture_table};
const struct option_group dump_options = {"Frames", dump_table};
const struct option_group symbol_options = {"Names", symbol_table};
const struct option_group view_options = {"View", view_table};
const struct option_group output_options = {"Output", output_table};
const struct option_group message_options = {"Messages", message_table};

void settings_init(struct settings *settings)
{
    *settings = (struct settings){
        .sampling.rate_hz = DEFAULT_RATE_HZ,
        .render.min_width_percent = RENDER_DEFAULT_MIN_WIDTH_PERCENT,
    };
}

void settings_deinit(struct settings *settings)
{
    free(settings->target.pids.items);
    free(settings->sampling.thread_globs.items);
    free(settings->symbols.debug_dirs.items);
    free(settings->output.paths.items);
    free(settings->operands.items);
}

struct error *settings_check_backend(const struct settings *settings)
{
    const struct sampling_settings *sampling = &settings->sampling;
    if (sampling->kernel && sampling->backend == BACKEND_PTRACE)
        return error_hint(error_usage("--kernel needs the eBPF backend"), "Leave out --kernel or --backend ptrace.");
    if (sampling->locals && (sampling->kernel || sampling->backend == BACKEND_EBPF))
        return error_hint(error_usage("--locals needs the ptrace backend, which holds a thread still while it is read"),
                          "Leave out --locals or %s.",
                          sampling->kernel ? "--kernel" : "--backend ebpf (--nonblocking)");
    return NULL;
}

struct recorder_options settings_for_recorder(const struct settings *settings, const pid_t *pids, size_t pid_count)
{
    const struct sampling_settings *sampling = &settings->sampling;
    return (struct recorder_options){
        .pids = pids,
        .pid_count = pid_count,
        .backend = sampling->locals ? BACKEND_PTRACE : sampling->backend,
        .rate_hz = sampling->rate_hz,
        .duration_ns = sampling->duration_ns,
        .subprocesses = sampling->subprocesses,
        .kernel = sampling->kernel,
        .native = sampling->native,
        .reads_locals = sampling->locals,
        .thread_globs = sampling->thread_globs.items,
        .thread_glob_count = sampling->thread_globs.count,
        .debug_search = {.dirs = settings->symbols.debug_dirs.items,
                         .dir_count = settings->symbols.debug_dirs.count,
                         .use_debuginfod = settings->symbols.use_debuginfod},
    };
}
