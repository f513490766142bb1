/* Spans, flows and counters in both trace formats. */
#include <criterion/criterion.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "support/command.h"
#include "trace_notation.h"

static uint64_t at(double ms)
{
    return SKETCH_START_NS + (uint64_t)(ms * NS_PER_MS);
}

static void add_span(struct profile *profile, const char *name, double from_ms, double to_ms, struct program_span span)
{
    span.ts_ns = at(from_ms);
    span.duration_ns = at(to_ms) - at(from_ms);
    span.label.name = profile_add_string(profile, name);
    ARRAY_PUSH(&profile->spans, span);
}

static void add_point(struct profile *profile, uint32_t thread, double at_ms, enum flow_phase phase)
{
    struct event_label label = {.name = profile_add_string(profile, "job")};
    ARRAY_PUSH(&profile->flows, (struct flow_point){at(at_ms), 42, label, thread, phase});
}

static void add_value(struct profile *profile, const char *name, double at_ms, double value)
{
    struct event_label label = {.name = profile_add_string(profile, name)};
    ARRAY_PUSH(&profile->counters, (struct counter_value){at(at_ms), value, label, 7});
}

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

Test(trace_spans, keep_the_real_tid_and_stand_beside_stacks_tasks_and_counters)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    sketch_sample_at(&profile, 0, 20, "main", 1);
    uint32_t io = profile_add_string(&profile, "io");
    ARRAY_PUSH(&profile.arguments, (struct argument){io, ARGUMENT_REAL, .real = 0.25});
    add_span(&profile, "load", 5, 15,
             (struct program_span){.memory_bytes = -9, .label = {0, io, 0, 1}, .is_open = true, .has_memory = true});
    add_span(&profile, "late", 10, 25, (struct program_span){0});
    add_span(&profile, "task", 30, 40, (struct program_span){.task = 3});
    add_span(&profile, "tick", 50, 50, (struct program_span){.is_instant = true});
    add_value(&profile, COUNTER_NAME_RESIDENT, 9, 8192);
    add_value(&profile, "depth", 2, 0.5);
    add_value(&profile, COUNTER_NAME_RESIDENT, 1, 4096);
    assert_traces(&profile, "\nmain: +load@5 -@15 !tick@50\nmain [async]: +late@10 -@25 +task@30 -@40"
                            "\nmain [stacks]: +main@10 -@20\ndepth: =0.5@2\nresident memory: =4096@1 =8192@9");
    assert_contains(scratch_read(scratch_path("a.trace.json")),
                    "{\"ph\":\"X\",\"pid\":7,\"tid\":7,\"ts\":5005000,\"name\":\"load\",\"cat\":\"io\",\"dur\":10000,"
                    "\"args\":{\"io\":0.25,\"memory_bytes\":-9,\"unfinished\":true}}");
    const char *decoded = decode_perfetto(scratch_path("a.pftrace"));
    const char *const *parts =
        ARGV("categories: \"io\"", "double_value: 0.25", "int_value: -9", "bool_value: true", "SIZE_BYTES");
    for (; *parts; parts++)
        cr_assert_eq(count_of(decoded, *parts), 1, "%s", *parts);
    cr_assert_eq(count_of(decoded, " thread {"), 1);
}

Test(trace_spans, bind_a_flow_to_the_span_around_it_unless_the_arrow_would_run_backwards)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    uint32_t io = sketch_thread(&profile, 7, 8, "io"), log = sketch_thread(&profile, 7, 9, "log");
    add_span(&profile, "post", 10, 20, (struct program_span){0});
    add_span(&profile, "loop", 0, 90, (struct program_span){.thread = io});
    add_point(&profile, log, 40, FLOW_END);
    add_point(&profile, io, 30, FLOW_STEP);
    add_point(&profile, 0, 15, FLOW_START);
    cr_assert_str_eq(read_chrome_trace(&profile), "\nmain: +post@10 -@20 >42\nio: +loop@0 -@90 +[flow job]@30 -@30 >42"
                                                  "\nlog: +[flow job]@40 -@40 <42");
    const char *text = read_perfetto(&profile), *id = strchr(text, '>');
    cr_assert_not_null(id);
    id = scratch_format("%.*s", (int)strcspn(id + 1, "\n"), id + 1);
    cr_assert_str_eq(text,
                     scratch_format("\nmain: +post@10 -@20 >%s\nio: +loop@0 +[flow job]@30 -@30 >%s -@90"
                                    "\nlog: <%s +[flow job]@40 -@40",
                                    id, id, id),
                     "%s", text);
}

Test(trace_spans, of_many_tasks_share_as_many_lanes_as_run_at_once)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    for (uint32_t task = 1; task <= 2000; task++) {
        add_span(&profile, "request", task, task + 3, (struct program_span){.task = task});
        add_span(&profile, "query", task + 1, task + 3, (struct program_span){.task = task});
    }
    const char *text = render_text(&profile, "a.trace.json", (struct render_options){0});
    cr_assert(count_of(text, "main [async]") == 3 && count_of(text, "\"ph\":\"X\"") == 4000);

    for (uint32_t task = 1; task <= 100; task++)
        add_span(&profile, "burst", 5000, 5001, (struct program_span){.task = task});
    text = render_text(&profile, "a.trace.json", (struct render_options){0});
    cr_assert(count_of(text, "main [async]") == 32 && count_of(text, "\"ph\":\"b\"") == 100 - 32);
}

Test(trace_spans, that_overlap_at_random_keep_their_times_in_perfetto)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    uint64_t seed = 1;
    for (int i = 0; i < 150; i++) {
        double from_ms = (double)(random_next(&seed) % 50), to_ms = from_ms + (double)(random_next(&seed) % 15);
        add_span(&profile, scratch_format("%g..%g", from_ms, to_ms), from_ms, to_ms,
                 (struct program_span){.task = i % 3});
    }
    const char *open[150], *text = read_perfetto(&profile);
    size_t depth = 0, count = 0;
    for (; (text = strpbrk(text, "+-")); text++) {
        long at_ms = strtol(strchr(text, '@') + 1, NULL, 10);
        if (*text == '+')
            open[depth++] = text + 1;
        else
            count += depth && strtol(strstr(open[--depth], "..") + 2, NULL, 10) == at_ms;
    }
    cr_assert_eq(count, 150);
}

Test(trace_spans, show_lost_events_and_the_bytes_of_each_growth)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    profile.mode = MODE_MEMORY;
    profile.lost_events = 12;
    sketch_sample_at(&profile, 0, 20, "grow", 1 << 30);
    assert_traces(&profile, "\nmain: +grow@10 ![grew]@10 -@20\n[lost events]: ![12 events lost]@1e+04");
    assert_contains(scratch_read(scratch_path("a.trace.json")), "\"bytes\":1073741824");
}

Test(trace_spans, in_appended_perfetto_streams_continue_the_same_tracks)
{
    for (int part = 0; part < 2; part++) {
        CLEANUP(profile_deinit) struct profile profile;
        sketch_init(&profile);
        if (part) {
            add_span(&profile, "frame", 100, 110, (struct program_span){0});
            add_span(&profile, "task", 100, 110, (struct program_span){.task = 1});
        }
        sketch_sample_at(&profile, 0, part * 100 + 10, part ? "b" : "a", 1);
        sketch_hold(&profile, part * 100 + 20, 5, "",
                    (struct hold){.lock = sketch_lock(&profile, "m"), .successor = 1});
        add_value(&profile, "depth", part * 100, part);
        render_file(&profile, part ? "2.pftrace" : "1.pftrace",
                    (struct render_options){.trace = {true, (uint64_t)part}});
    }
    command_run(ARGV("sh", "-c", "cat \"$1\" >>\"$0\"", scratch_path("1.pftrace"), scratch_path("2.pftrace")));
    const char *decoded = decode_perfetto(scratch_path("1.pftrace")), *text = perfetto_notation(decoded);
    cr_assert_str_eq(text,
                     "\n[lock m]: +m@20 -@25 >1\nmain:\nmain [stacks]: +a@0 -@10 <1 ![woken by m]@25\ndepth: =0@0"
                     "\nmain: +frame@100 -@110\nmain [async]: +task@100 -@110\n[lock m]: +m@120 -@125 >2"
                     "\nmain [stacks]: +b@100 -@110 <2 ![woken by m]@125\ndepth: =1@100",
                     "%s", text);
    /* The process, the thread and three more are in both, and the lane is new. */
    CLEANUP(map_deinit) struct map uuids = {0};
    for (const char *next = decoded; (next = strstr(next, " uuid: ")); next++)
        map_put(&uuids, strtoull(next + strlen(" uuid: "), NULL, 10), 1);
    cr_assert_eq(uuids.count, 6);
}
