#include <criterion/criterion.h>
#include <string.h>

#include "rendering.h"
#include "support/command.h"

static void require_go(void)
{
    require_program("go");
}

TestSuite(pprof, .init = require_go);

/* What `go tool pprof` prints, with each run of spaces as one. It must have no complaint. */
static const char *go_pprof(const struct profile *profile, const char *const *arguments)
{
    const char *path = render_file(profile, "a.pb.gz", (struct render_options){0});
    struct outcome outcome =
        process_run(command_join(command_join(ARGV("go", "tool", "pprof", "-symbolize=none"), arguments), ARGV(path)));
    cr_assert(outcome.status == 0 && !*outcome.err, "%s", outcome.err);
    char *text = scratch_own(must_strdup(outcome.out)), *end = text;
    for (const char *next = outcome.out; *next; next++) {
        if (next[0] != ' ' || next[1] != ' ')
            *end++ = *next;
    }
    *end = '\0';
    return text;
}

Test(pprof, has_the_right_times_counts_and_lines_in_go)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    sketch_sample(&profile, "main|parse", 30);
    sketch_sample(&profile, "main|inline:parse|lib:read|kernel:sys_read", 10);
    sketch_sample_at(&profile, sketch_thread(&profile, 7, 8, "io"), 0, "main|draw<int>|draw<int>", 60);

    const char *top = go_pprof(&profile, ARGV("-top", "-unit=ms"));
    assert_contains(top, "File: shop\n");
    assert_contains(top, "Total samples = 1000ms");
    assert_contains(top, " 600ms 60.00% 60.00% 600ms 60.00% draw<int>\n"
                         " 300ms 30.00% 90.00% 400ms 40.00% parse\n"
                         " 100ms 10.00% 100% 100ms 10.00% sys_read_[k]\n"
                         " 0 0% 100% 1000ms 100% main\n");
    assert_contains(go_pprof(&profile, ARGV("-top", "-lines", "-sample_index=samples")),
                    " 30 30.00% 90.00% 40 40.00% parse /src/shop.c:12\n");
}

Test(pprof, labels_samples_with_their_thread_state_and_locks)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    profile.mode = MODE_WALL;
    uint32_t cache = sketch_lock(&profile, "cache"), io = sketch_thread(&profile, 7, 8, "io");
    uint32_t held = profile_add_lock_set(&profile, LOCK_SET_EMPTY, cache);
    sketch_sample_like(&profile, "put", (struct sample){.weight = 3, .held = held});
    sketch_sample_like(&profile, "put", (struct sample){.weight = 5});
    sketch_sample_like(&profile, "get",
                       (struct sample){.weight = 2, .thread = io, .state = THREAD_SLEEPING, .waits_for = cache});
    const char *const filters[][2] = {
        {"thread=io", "20ms"}, {"state=running", "80ms"}, {"holds=cache", "30ms"}, {"waits_for=cache", "20ms"}};
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        assert_contains(go_pprof(&profile, ARGV("-top", "-tagfocus", filters[i][0])),
                        scratch_format("accounting for %s,", filters[i][1]));

    profile.lock_role = LOCK_ROLE_HOLDER;
    ARRAY_EACH(sample, &profile.samples) {
        sample->lock = cache;
    }
    assert_contains(go_pprof(&profile, ARGV("-top", "-tagfocus", "lock=cache")), "accounting for 100ms,");
}

Test(pprof, keeps_the_unit_and_the_total_of_an_import)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init_imported(&profile, "bytes", false);
    sketch_sample(&profile, "imported:a", 100.5);
    sketch_sample(&profile, "imported:b", 200.5);
    const char *top = go_pprof(&profile, ARGV("-top"));
    assert_contains(top, "of 301B total");
    assert_contains(top, "Fractional weights were rounded");
}

Test(pprof, keeps_hostile_names_inert)
{
    CLEANUP(profile_deinit) struct profile profile;
    hostile_init(&profile);
    assert_contains(go_pprof(&profile, ARGV("-top")), " 10ms 100% " HOSTILE_TEXT "\n");
}

Test(pprof, is_the_same_whether_or_not_the_profile_had_a_timeline)
{
    const char *paths[2];
    for (int i = 0; i < 2; i++) {
        CLEANUP(profile_deinit) struct profile profile;
        sketch_init(&profile);
        profile.has_timeline = i;
        sketch_random(&profile, 1, 300, i);
        paths[i] = render_file(&profile, i ? "timed.pprof" : "merged.pprof", (struct render_options){0});
    }
    cr_assert_eq(process_run(ARGV("cmp", paths[0], paths[1])).status, 0);
}

Test(pprof, refuses_weights_that_overflow_its_values)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    sketch_sample(&profile, "a", 1e18);
    assert_contains(render_refusal(&profile, "pprof", (struct render_options){0}), "64-bit");
}

Test(pprof, keeps_namesakes_apart_in_go_which_adds_up_by_name)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    sketch_sample(&profile, "main|read", 100);
    sketch_sample(&profile, "main|lib:read", 300);
    const char *text = go_pprof(&profile, ARGV("-top"));
    cr_assert(strstr(text, " 3s 75.00% read (libc.so.6)\n") && strstr(text, " 1s 25.00% read\n"), "%s", text);
}

Test(pprof, cuts_stacks_that_would_square_its_size_and_says_so)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    uint32_t stack = STACK_EMPTY, frame = profile_add_marker(&profile, "again");
    for (int i = 0; i < 6400; i++) {
        stack = profile_add_stack(&profile, stack, frame);
        profile_add_sample(&profile, &(struct sample){.weight = 1, .stack = stack});
    }
    const char *text = go_pprof(&profile, ARGV("-top"));
    cr_assert(strstr(text, "where 96.0% of the profile keeps only") && strstr(text, " 96.00% [truncated]"), "%s", text);
}
