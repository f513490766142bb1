#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "sampler/target/maps.h"
#include "support/cli.h"
#include "support/recording.h"

static void set_up(void)
{
    require_x86_64("tracing native functions");
    enter_scratch();
    backend_select("ebpf");
}

TestSuite(probes, .init = set_up);

#define TRACE RECORD, "-o", "out.perfspy", "--trace"

struct span {
    char name[64];
    uint64_t start_ns, end_ns;
    int pid, is_open;
};

typedef ARRAY(struct span) span_list;

static span_list read_spans(const char *category)
{
    const char *sql =
        scratch_format("SELECT name || ' ' || ts || ' ' || CAST(ts + round(duration_ms * 1e6) AS INTEGER) "
                       "|| ' ' || pid || ' ' || is_open FROM span "
                       "WHERE category = '%s' AND name != 'traced::hot'",
                       category);
    struct outcome outcome = run(perfspy_path(), "query", "--csv", "out.perfspy", sql);
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    span_list spans = {0};
    struct span span;
    for (const char *line = outcome.out; (line = strchr(line, '\n')); line++)
        if (sscanf(line, "%63s %" SCNu64 " %" SCNu64 " %d %d", span.name, &span.start_ns, &span.end_ns, &span.pid,
                   &span.is_open) == 5)
            ARRAY_PUSH(&spans, span);
    scratch_own(spans.items);
    return spans;
}

/* What the workload says of its calls of one function. */
static span_list read_calls(const char *output, const char *name)
{
    const char *prefix = scratch_format("call %s ", name);
    span_list calls = {0};
    for (const char *line = output; (line = strstr(line, prefix)); line++) {
        struct span call = {0};
        cr_assert_eq(sscanf(line + strlen(prefix), "%" SCNu64 " %" SCNu64, &call.start_ns, &call.end_ns), 2);
        ARRAY_PUSH(&calls, call);
    }
    cr_assert_gt(calls.count, 0, "no %s in:\n%s", prefix, output);
    scratch_own(calls.items);
    return calls;
}

static bool is_inside(const struct span *inner, const struct span *outer)
{
    return inner->start_ns >= outer->start_ns && inner->end_ns <= outer->end_ns;
}

/* The workload goes on for 1 ms after each call, so a span that ends late is not inside it. */
static void assert_calls(const span_list *spans, const char *output)
{
    static const struct {
        const char *call, *name;
        int count, is_open;
    } truths[] = {
        {"plain", "plain", 1, false},
        {"recursive", "recursive", 3, false},
        {"tail_direct", "tail_direct", 1, false},
        {"tail_indirect", "tail_indirect", 1, false},
        {"tail_library", "tail_library", 1, false},
        {"tail_traced", "tail_traced", 1, false},
        {"tail_traced", "plain", 1, false},
        {"catching", "catching", 1, false},
        {"catching", "throwing", 1, true},
        {"jumping", "jumping", 1, true},
        {"switching", "switching", 1, false},
    };
    for (size_t i = 0; i < COUNT_OF(truths); i++) {
        const char *name = scratch_format("traced::%s", truths[i].name);
        span_list calls = read_calls(output, scratch_format("traced::%s", truths[i].call));
        ARRAY_EACH(call, &calls) {
            int count = 0;
            ARRAY_EACH(span, spans) {
                count += strcmp(span->name, name) == 0 && is_inside(span, call) &&
                         span->end_ns - span->start_ns >= NS_PER_MS && span->is_open == truths[i].is_open;
            }
            cr_assert_eq(count, truths[i].count, "%d spans of %s in call %td of %s", count, name, call - calls.items,
                         truths[i].call);
        }
    }
}

/* How many bytes of the program's code differ from its file. */
static size_t count_breakpoints(pid_t pid)
{
    struct maps maps;
    cr_assert(maps_read(pid, &maps));
    AUTO_CLOSE int memory_fd = file_open(O_RDONLY, "/proc/%d/mem", pid);
    AUTO_CLOSE int file_fd = file_open(O_RDONLY, "/proc/%d/exe", pid);
    size_t count = 0;
    ARRAY_EACH(entry, &maps.entries) {
        if (!entry->is_executable || strcmp(path_basename(entry->path), "traced") != 0)
            continue;
        size_t size = entry->end - entry->start;
        AUTO_FREE char *live = must_zalloc(size), *original = must_zalloc(size);
        cr_assert_gt(pread(memory_fd, live, size, (off_t)entry->start), 0);
        cr_assert_gt(pread(file_fd, original, size, (off_t)entry->file_offset), 0);
        for (size_t i = 0; i < size; i++)
            count += live[i] != original[i];
    }
    maps_deinit(&maps);
    return count;
}

Test(probes, every_call_of_a_launched_command_is_timed_however_it_ends_while_a_hot_function_is_dropped)
{
    struct outcome outcome = run(TRACE, "traced::*", "--trace", "plian", "--", workload_path("traced"), "0.15", "hot");
    assert_outcome(outcome, 0, "Stopped tracing traced::hot in process");
    assert_contains(outcome.err, "times a second");
    assert_contains(outcome.err, "No function matched plian, so it was not traced. The nearest names: traced::plain");
    assert_lacks(outcome.err, "No samples");
    span_list spans = read_spans("function");
    assert_calls(&spans, outcome.out);
}

Test(probes, a_kernel_without_links_of_many_probes_times_calls_too)
{
    struct outcome outcome =
        run("env", "PERFSPY_NO_UPROBE_MULTI=1", TRACE, "traced::plain", "--", workload_path("traced"), "0");
    assert_outcome(outcome, 0, "wrote");
    span_list spans = read_spans("function"), calls = read_calls(outcome.out, "traced::plain");
    cr_assert_eq(spans.count, 2 * calls.count);
    cr_assert(is_inside(&spans.items[0], &calls.items[0]) && !spans.items[0].is_open);
}

Test(probes, a_running_family_in_a_container_is_traced)
{
    struct workload workload =
        workload_start_in_namespace(ARGV(workload_path("traced"), WORKLOAD_UNTIL_FINISHED, "fork"));
    assert_outcome(run(TRACE, "traced::plain", "-s", "-d", "200ms", "-p", scratch_format("%d", workload.pid)), 0,
                   "wrote");
    span_list spans = read_spans("function");
    size_t own_count = 0;
    ARRAY_EACH(span, &spans) {
        own_count += span->pid == workload.pid;
        cr_assert(span->is_open || span->end_ns - span->start_ns >= NS_PER_MS);
    }
    cr_assert(own_count > 0 && own_count < spans.count, "%zu of %zu spans are the parent's", own_count, spans.count);
    cr_assert_eq(count_breakpoints(workload.pid), 0);
}

Test(probes, only_the_target_has_breakpoints_and_none_outlives_a_killed_perfspy)
{
    struct workload target = workload_start("traced", "empty"), bystander = workload_start("traced", "empty");
    struct process perfspy = start_sampling(ARGV(TRACE, "traced::plain", "-p", scratch_format("%d", target.pid)));
    cr_assert_gt(count_breakpoints(target.pid), 0);
    cr_assert_eq(count_breakpoints(bystander.pid), 0);
    kill(perfspy.pid, SIGKILL);
    process_finish(&perfspy);
    cr_assert_eq(count_breakpoints(target.pid), 0);
    workload_finish(&target);
}

Test(probes, stacks_stay_whole_when_samples_land_on_probes)
{
    struct workload workload = workload_start("traced", "empty");
    struct folded profile = record(&workload, "--trace", "traced::*", "--rate", "10000", "--duration", "300ms");
    assert_some(&profile, "main;call_empty_functions;traced::*;$");
    assert_nearly_all(&profile, "^;_start;...;main");
}

Test(probes, a_pattern_that_cannot_be_traced_is_refused_with_the_reason)
{
    struct workload workload = workload_start("traced", "empty");
#define BRIEFLY "-d", "10ms", "-p", scratch_format("%d", workload.pid)
    assert_outcome(run(TRACE, "vanished", BRIEFLY), 1, "vanished is only ever inlined");
    assert_outcome(run(TRACE, "std::*", BRIEFLY), 1, "functions in libstdc++");
    assert_outcome(run(TRACE, "traced::plain", "--backend", "ptrace", BRIEFLY), 1, "Leave out --backend ptrace");
    cr_assert_str_eq(list_scratch(), "");
}

Test(probes, qt_events_are_named_by_type_and_class_and_last_as_long_as_their_handlers)
{
    if (access("/usr/lib/python3/dist-packages/PyQt5", F_OK) != 0)
        cr_skip_test("python3-pyqt5 is not installed");
    struct outcome outcome = run(RECORD, "-o", "out.perfspy", "--trace-qt-events", "--", "/usr/bin/python3",
                                 workload_source("qt_events.py"));
    assert_outcome(outcome, 0, "wrote");
    span_list spans = read_spans("qt_event"), ticks = read_calls(outcome.out, "Timer:QTimer");
    /* QtCore gets its probes a moment after it is loaded, which on a busy machine may be after the first tick. */
    const struct span *tick = &ticks.items[ticks.count - 1], *earlier = tick - 1;
    int timers = 0, paints = 0;
    ARRAY_EACH(span, &spans) {
        timers += strcmp(span->name, "Timer:QTimer") == 0 && is_inside(tick, span) &&
                  span->start_ns > earlier->end_ns && !span->is_open;
        paints += strcmp(span->name, "Paint:Canvas") == 0 && is_inside(span, tick);
    }
    cr_assert(timers == 1 && paints == 1, "%d timer events around the last tick, %d paints in it", timers, paints);
}

static void assert_qt_names(const char *binding, const char *backend)
{
    if (access(scratch_format("/usr/lib/python3/dist-packages/%s", binding), F_OK) != 0)
        cr_skip_test("%s is not installed", binding);
    setenv("QT_BINDING", binding, true);
    struct outcome outcome = run(RECORD, "--backend", backend, "-r", "1", "-o", "out.perfspy", "--trace-qt-events",
                                 "--", "/usr/bin/python3", workload_source("qt_events.py"));
    assert_outcome(outcome, 0, "wrote");
    assert_lacks(outcome.err, "No Qt event");
    static const struct {
        const char *name;
        int least, most;
    } events[] = {
        {"Timer:QTimer", 5, 5}, {"Paint:Canvas", 5, 9}, {"Paint:QWidget", 0, 0}, {"Expose:QWidgetWindow", 1, 9}};
    span_list spans = read_spans("qt_event");
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        int count = 0;
        ARRAY_EACH(span, &spans) {
            count += strcmp(span->name, events[i].name) == 0;
        }
        cr_assert(count >= events[i].least && count <= events[i].most, "%d of %s", count, events[i].name);
    }
}

Test(probes, qt_events_have_the_same_names_without_uprobes)
{
    assert_qt_names("PyQt5", "ptrace");
}

Test(probes, qt_events_of_pyside_have_their_python_classes_and_are_timed_once)
{
    assert_qt_names("PySide2", "ebpf");
}
