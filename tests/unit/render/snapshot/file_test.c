#include <errno.h>
#include <string.h>

#include "../import/imported.h"
#include "base/memory.h"
#include "render/import/import.h"
#include "render/snapshot/snapshot_file.h"
#include "render/snapshot/snapshot_reader.h"
#include "support/command.h"
#include "support/process.h"
#include "support/scratch.h"

#define SAMPLE SOURCE_DIR "/tests/unit/render/snapshot/version-1.snap"
#define SAMPLE_2 SOURCE_DIR "/tests/unit/render/snapshot/version-2.snap"

static const char *text_of(const struct snapshot *snapshot)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    snapshot_write(snapshot, stream);
    fclose(stream);
    return scratch_own(text);
}

static void must_read(const char *path, struct snapshot *snapshot)
{
    struct error *error = import_snapshot(path, snapshot);
    cr_assert_null(error, "%s", error ? error->message : "");
}

/* The message and the hint. */
static const char *refusal_of(const char *path)
{
    CLEANUP(snapshot_deinit) struct snapshot snapshot;
    struct error *error = import_snapshot(path, &snapshot);
    cr_assert_not_null(error, "read: %s", scratch_read(path));
    const char *text = scratch_format("%s %s%s", error->message, error->hint, error->code == ENOENT ? " ENOENT" : "");
    error_free(error);
    return text;
}

static const char *edited(const char *path, const char *part, const char *replacement)
{
    const char *text = scratch_read(path), *at = strstr(text, part);
    cr_assert_not_null(at, "%s", part);
    return scratch_write("edited", scratch_format("%.*s%s%s", (int)(at - text), text, replacement, at + strlen(part)));
}

Test(file, version_1_opens_whole)
{
    CLEANUP(snapshot_deinit) struct snapshot snapshot;
    must_read(SAMPLE, &snapshot);
    cr_assert_str_eq(snapshot.facts.options, "--lock-held g_cart --kernel");
    cr_assert(snapshot.mode == MODE_WALL && snapshot.lock_role == LOCK_ROLE_HOLDER);
    cr_assert(snapshot.rate_hz == 1000 && snapshot.lost == 1 && snapshot.truncated == 2 && snapshot.guessed == 3);
    cr_assert_eq(snapshot_find(&snapshot, "Cart::total")->own_ms[2], 38.75);
    cr_assert_eq(snapshot_find(&snapshot, "#price")->own_ms[1], 1.5);
    cr_assert(snapshot.has_short_names && !snapshot.calibrations.count);
    const char *text = text_of(&snapshot), *sample = scratch_read(SAMPLE);
    assert_has(text, scratch_format("%.*s", (int)(strchr(sample, '#') - strstr(sample, "command:")),
                                    strstr(sample, "command:")));
    assert_has(text, strchr(sample, '#'));
}

Test(file, version_2_opens_whole)
{
    CLEANUP(snapshot_deinit) struct snapshot snapshot;
    must_read(SAMPLE_2, &snapshot);
    cr_assert(!snapshot.has_short_names && snapshot.calibrations.count == 3);
    cr_assert_eq(snapshot.calibrations.items[2].ms[CALIBRATION_PARALLEL], 5.515);
    cr_assert_eq(snapshot_find(&snapshot, "index (./users/views.py)")->own_ms[0], 10.125);
    cr_assert_str_eq(text_of(&snapshot), scratch_read(SAMPLE_2));
}

Test(file, other_commands_show_no_more_of_a_place_than_tells_namesakes_apart)
{
    cr_assert_str_eq(read_file(SAMPLE_2).folded, "<module> (shop.py) 2\n"
                                                 "<module> (shop.py);index (orders/views.py) 29\n"
                                                 "<module> (shop.py);index (orders/views.py);init (price.c) 5\n"
                                                 "<module> (shop.py);index (orders/views.py);init (tax.c) 3\n"
                                                 "<module> (shop.py);index (orders/views.py);read_[k] 1\n"
                                                 "<module> (shop.py);index (users/views.py) 10\n");
}

Test(file, other_commands_read_it_as_its_mean_run)
{
    struct imported imported = read_file(SAMPLE);
    cr_assert_str_eq(imported.folded, "[lock g_cart];main 2\n"
                                      "[lock g_cart];main;Cart::total 36\n"
                                      "[lock g_cart];main;Cart::total;#price 0.5\n"
                                      "[lock g_cart];main;Cart::total;do_syscall_64_[k] 4\n"
                                      "[lock g_cart];main;café (menu.py) 10\n");
    cr_assert_eq(imported.ns_per_weight, 1e6);
    assert_has(imported.notes, "1 lost, 2 truncated, 3 guessed");
    CLEANUP(profile_deinit) struct profile profile;
    cr_assert_null(import_profile(SAMPLE, true, &profile));
    cr_assert(profile.mode == MODE_WALL && profile.lock_role == LOCK_ROLE_HOLDER && !profile.has_timeline);
    cr_assert_str_eq(profile_string(&profile, profile.command), "./shop --orders 500");
    assert_refused("Our baseline\nperfspy snapshot 1\n", "other text before");
    assert_refused("version https://git-lfs.github.com/spec/v1\nsize 12\n", "Git LFS");
}

Test(file, it_reads_the_same_after_git_and_editors)
{
    static const char *const changes[] = {
        "sed 's/$/\\r/'", "sed '1s/^/\\xef\\xbb\\xbf/'", "iconv -f UTF-8 -t UTF-16",
        "gzip",           "sed 's/$/ \\t\\n/'",          "sed 's/^/  # why: 1\\n/'",
        "head -c -1",     "sed '26{h;d};27G'",
    };
    const char *path = scratch_path("changed");
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        command_run(ARGV("sh", "-c", scratch_format("%s <'%s' >'%s'", changes[i], SAMPLE_2, path)));
        CLEANUP(snapshot_deinit) struct snapshot snapshot;
        must_read(path, &snapshot);
        cr_assert_str_eq(text_of(&snapshot), scratch_read(SAMPLE_2), "%s", changes[i]);
        cr_assert_eq(read_file(path).total, 50, "%s", changes[i]);
    }
}

Test(file, damage_is_refused_with_its_line)
{
    static const char *const cases[][3] = {
        {"snapshot 1", "snapshot 3", "line 1: it is a snapshot of version 3"},
        {"mode: wall", "mode: fast", "line 8: \"fast\" is not a known mode"},
        {"rate: 1000\n", "", "line 10: expected \"rate:\""},
        {"runs: 3", "runs: 1001", "line 11: runs must be a whole number from 1 to 1000"},
        {"runs: 3", "runs: 4", "line 18: #price should have 4 times, one for each run, and has 3"},
        {"2 2 2", "2 2 2 2", "line 21: main should have 3 times"},
        {"41.25", "nan", "line 19: \"nan\" is not a time"},
        {"41.25", "-1", "line 19: \"-1\" is not a time"},
        {"41.25", "41,25", "line 19: \"41,25\" is not a time"},
        {"41.25", "99999999999999", "line 19: \"99999999999999\" is not a time"},
        {"main: 2 2 2", "Cart::total: 2 2 2", "line 21: Cart::total is listed twice"},
        {"main: 2 2 2", "<<<<<<< HEAD", "line 21: it has a merge conflict"},
        {"main: 2 2 2\n", "", "line 17 promises 4 functions, and there are 3"},
        {"café", "caf\xe9", "line 20: it has a control character, or bytes that are not UTF-8"},
        {"  main: 2\n", "    main: 2\n", "line 26: a call must be indented"},
        {"do_syscall_64_[k]", "\"#price\"", "line 29: #price is listed twice under one caller"},
        {"calls: 6", "calls: 5", "line 30: expected \"end\""},
        {"\nend\n", "\nend\nperfspy snapshot 1\n", "line 33: there is more after \"end\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_has(refusal_of(edited(SAMPLE, cases[i][0], cases[i][1])), cases[i][2]);
}

Test(file, damage_to_the_loops_is_refused_with_its_line)
{
    static const char *const cases[][3] = {
        {"loops: 7", "loops: 4", "line 17: loops must be 0, 5 or 7"},
        {"loops: 7", "loops: 0", "line 18: expected \"functions:\""},
        {"branches: 4.266 4.376 4.331\n", "", "line 20: expected \"branches:\""},
        {" 4.372", "", "line 18: chain should have 3 times"},
        {"4.372", "0", "line 18: the loop chain cannot have taken no time"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_has(refusal_of(edited(SAMPLE_2, cases[i][0], cases[i][1])), cases[i][2]);
}

Test(file, a_cut_anywhere_is_noticed)
{
    const char *text = scratch_read(SAMPLE_2);
    for (size_t size = strlen("perfspy snapshot 1"); size < strlen(text) - 1; size++)
        assert_has(refusal_of(scratch_write("cut", scratch_format("%.*s", (int)size, text))), "cut short");
}

Test(file, what_is_not_a_snapshot_is_named_with_a_way_out)
{
    assert_has(refusal_of(scratch_path("missing")), "--update to `perfspy check --baseline FILE`. ENOENT");
    assert_has(refusal_of(scratch_write("empty", "")), "it is empty");
    assert_has(refusal_of(scratch_write("lfs", "version https://git-lfs.github.com/spec/v1\n")), "git lfs pull");
    assert_has(refusal_of(scratch_write("folded", "main;work 12\n")), "perfspy diff");
    assert_has(refusal_of(SOURCE_DIR "/tests/unit/profile/file/version-2.perfspy"), "it is a .perfspy profile");
}

static void begin_snapshot(struct snapshot *snapshot, const char *fact, size_t run_count)
{
    snapshot_init(snapshot);
    snapshot->facts = (struct snapshot_facts){must_strdup(fact), must_strdup(""),   must_strdup(""),
                                              must_strdup(fact), must_strdup(fact), must_strdup(fact)};
    snapshot->rate_hz = 997;
    snapshot->run_count = run_count;
}

static uint32_t add_call(struct profile *stacks, uint32_t caller, const char *name, enum frame_kind kind, double ms)
{
    struct frame frame = {.name = profile_add_string(stacks, name), .kind = kind};
    uint32_t stack = profile_add_stack(stacks, caller, profile_add_frame(stacks, &frame));
    profile_add_sample(stacks, &(struct sample){.stack = stack, .weight = ms});
    return stack;
}

Test(file, calls_are_merged_by_name_and_small_ones_go_to_their_caller)
{
    CLEANUP(snapshot_deinit) struct snapshot snapshot;
    begin_snapshot(&snapshot, "x", 1);
    struct profile *stacks = &snapshot.stacks;
    uint32_t root = add_call(stacks, STACK_EMPTY, "main", FRAME_PROGRAM, 1);
    add_call(stacks, root, "zip", FRAME_PROGRAM, 500);
    add_call(stacks, root, "zip", FRAME_LIBRARY, 400);
    add_call(stacks, root, "read_[k]", FRAME_KERNEL, 100);
    add_call(stacks, add_call(stacks, root, "tiny", FRAME_PROGRAM, 0.25), "tinier", FRAME_PROGRAM, 0.5);
    assert_has(text_of(&snapshot), "calls: 3\nmain: 1.75\n  read_[k]: 100\n  zip: 900\n\nend\n");
}

static const char *random_name(unsigned *seed)
{
    static const char *const parts[] = {" ",  "#",       "\"",           ":", "12", "end", "calls: ", "<<<<<<<", "é",
                                        "//", "=======", "\xef\xbb\xbf", ";", "f",  "\\",  ": 1.5"};
    const char *name = "";
    for (int count = 1 + rand_r(seed) % 3; count--;)
        name = scratch_format("%s%s", name, parts[(size_t)rand_r(seed) % COUNT_OF(parts)]);
    return name;
}

static void fill_randomly(struct snapshot *snapshot, unsigned *seed)
{
    for (int count = rand_r(seed) % 12; count--;) {
        const char *name = random_name(seed);
        uint32_t caller = (uint32_t)((size_t)rand_r(seed) % snapshot->stacks.stacks.count);
        add_call(&snapshot->stacks, caller, name, FRAME_PROGRAM, (1 + rand_r(seed) % 100000) / 1000.0);
        size_t count_so_far = snapshot->functions.count;
        if (count_so_far && strcmp(snapshot->functions.items[count_so_far - 1].name, name) >= 0)
            continue;
        double *own_ms = must_zalloc(snapshot->run_count * sizeof *own_ms);
        for (size_t run = 0; run < snapshot->run_count; run++)
            own_ms[run] = rand_r(seed) % 3 ? rand_r(seed) / 7919.0 : 0;
        ARRAY_PUSH(&snapshot->functions, (struct snapshot_function){must_strdup(name), own_ms});
    }
}

Test(file, any_snapshot_comes_back_as_it_was)
{
    for (unsigned round = 0; round < 300; round++) {
        unsigned seed = round;
        CLEANUP(snapshot_deinit) struct snapshot written;
        begin_snapshot(&written, random_name(&seed), 1 + round % 4);
        fill_randomly(&written, &seed);
        CLEANUP(snapshot_deinit) struct snapshot back;
        must_read(scratch_write("random", text_of(&written)), &back);
        cr_assert_str_eq(text_of(&back), text_of(&written), "seed %u", round);
        cr_assert_str_eq(back.facts.command, written.facts.command, "seed %u", round);
        cr_assert_float_eq(profile_total_weight(&back.stacks), profile_total_weight(&written.stacks), 1e-6);
        ARRAY_EACH(function, &written.functions) {
            const struct snapshot_function *found = snapshot_find(&back, function->name);
            cr_assert_not_null(found, "seed %u: %s", round, function->name);
            for (size_t run = 0; run < written.run_count; run++)
                cr_assert_float_eq(found->own_ms[run], function->own_ms[run], 0.00051, "seed %u", round);
        }
    }
}
