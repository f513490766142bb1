#include "support/cli.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/option_values.h"
#include "cmd/cli/options.h"
#include "cmd/session/recording_settings.h"

TestSuite(usage, .init = enter_scratch);

Test(usage, a_mistake_exits_2_with_its_cause_and_touches_nothing)
{
    static const struct {
        const char *words[8], *message;
    } mistakes[] = {
        {{NULL}, "no command given"},
        {{"recrod"}, "Did you mean record?"},
        {{"--pid", "1"}, "expected a command"},
        {{"watch", "--pgrep", "("}, "not a regular expression"},
        {{"help", "docter"}, "Did you mean doctor?"},
        {{"doctor", "--", "true"}, "does not launch"},
        {{"record"}, "no target given"},
        {{"record", "--"}, "no command after --"},
        {{"record", "-p", "1", "--", "true"}, "more than one kind of target"},
        {{"record", "1234"}, "Did you mean --pid 1234?"},
        {{"record", "python3", "-u", "app.py"}, "-- python3"},
        {{"record", "--duraton", "1"}, "Did you mean --duration?"},
        {{"record", "--sub"}, "Did you mean --subprocesses?"},
        {{"record", "-output", "a.svg"}, "Did you mean --output?"},
        {{"record", "-o", "--pid", "1"}, "--output needs a value"},
        {{"record", "-o", ""}, "the path is empty"},
        {{"record", "--kernel=yes"}, "takes no value"},
        {{"record", "--backend", "bpf"}, "Did you mean ebpf?"},
        {{"record", "--mode", "gpu"}, "expected cpu"},
        {{"record", "-p", "0"}, "not a process id"},
        {{"record", "-p", "4294967297"}, "not a process id"},
        {{"record", "-r", "10001"}, "from 1 to 10000"},
        {{"record", "-r", "-5"}, "from 1 to 10000"},
        {{"record", "-d", "0"}, "too short"},
        {{"record", "-d", "nan"}, "expected a time"},
        {{"record", "-d", "99999999999h"}, "too long"},
        {{"record", "--min-width", "101"}, "from 0 to 100"},
        {{"record", "--debug-dir", "absent"}, "No such file"},
        {{"record", "-f", "png"}, "flamegraph"},
        {{"record", "--pgrep", "("}, "not a regular expression"},
        {{"record", "--pgrep", "x", "--newest", "--all"}, "exclude each other"},
        {{"record", "--newest", "--", "true"}, "needs --pgrep"},
        {{"record", "--kernel", "--backend=ptrace", "--", "true"}, "needs the eBPF backend"},
        {{"record", "--mode", "offcpu"}, "Did you mean off-cpu?"},
        {{"record", "--gil", "--mode", "cpu", "--", "true"}, "while it sleeps"},
        {{"record", "--mode=cpu", "--lock-waiting", "--", "true"}, "while it sleeps"},
        {{"record", "--gil", "--lock-waiting", "--", "true"}, "use --lock-waiting gil"},
        {{"record", "--lock-held", "--lock-held=a", "--", "true"}, "Name every lock, or none"},
        {{"locks"}, "no target given"},
        {{"locks", "--lock", "--", "true"}, "--lock needs a value"},
        {{"locks", "--threshold", "0", "--", "true"}, "too short"},
        {{"locks", "--log=", "--", "true"}, "the path is empty"},
        {{"locks", "--log", "-", "--json", "--", "true"}, "both need stdout"},
        {{"record", "--track-lock", "a", "--gil", "--", "true"}, "give the others to `perfspy render`"},
        {{"record", "--track-lock", "a", "--mode=cpu", "--", "true"}, "while it sleeps"},
        {{"render", "-", "-"}, "only once"},
        {{"render", "in", "--from", "2", "--to", "1s"}, "later than --from"},
        {{"render", "in", "--focus", "("}, "not a regular expression"},
        {{"render", "in", "--gil", "--lock-waiting"}, "use --lock-waiting gil"},
        {{"render", "absent", "-o", "a.png"}, ".pftrace"},
        {{"report", "in", "--limit", "0"}, "above 0, or all"},
        {{"dump"}, "no target given"},
        {{"dump", "1234"}, "Did you mean --pid 1234?"},
        {{"dump", "--", "true"}, "does not launch"},
        {{"dump", "-p", "1", "--locals", "--nonblocking"}, "needs the ptrace backend"},
        {{"record", "-o", "a.png", "--", "true"}, ".svg"},
        {{"record", "-oa.svg", "-o", "./a.svg", "--", "true"}, "the same file"},
        {{"record", "-o", "-", "-o", "/dev/stdout", "--", "true"}, "the same file"},
        {{"record", "--json", "-o", "-", "--", "true"}, "both need stdout"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        struct outcome outcome = process_run(command_join(ARGV(perfspy_path()), mistakes[i].words));
        assert_outcome(outcome, 2, mistakes[i].message);
        cr_assert_str_empty(outcome.out);
    }
    cr_assert_str_empty(list_scratch());
}

Test(usage, help_and_version_go_to_stdout)
{
    const char *help = command_run(ARGV(RECORD, "--help")), *version = command_run(ARGV(perfspy_path(), "--version"));
    assert_contains(help, "-d, --duration TIME");
    cr_assert_str_eq(command_run(ARGV(perfspy_path(), "help", "record")), help);
    cr_assert_str_eq(version, "perfspy " PERFSPY_VERSION "\n");
    assert_outcome(run("sh", "-c", "exec \"$0\" --help > /dev/full", perfspy_path()), 1, "cannot write to stdout");
}

Test(usage, help_leads_from_each_symptom_to_a_command_that_parses)
{
    const char *script = "\"$0\" --help | sed -n '/^If the program/,/^$/s/.* perfspy \\([a-z]*\\) /\\1 --help /p' | "
                         "while read -r words; do \"$0\" $words >/dev/null && echo \"${words%% *}\" || exit; done";
    cr_assert_str_eq(command_run(ARGV("sh", "-c", script, perfspy_path())),
                     "record\nwhy\ndump\nlocks\nrecord\nheap\ntop\n");
}

Test(usage, py_spy_spellings_work)
{
    struct outcome outcome = run(RECORD, "--output=out", "--format", "raw", "--duration", "unlimited", "--", "true");
    assert_outcome(outcome, 0, "wrote out\n");
    assert_lacks(scratch_read("out"), "<svg");
}

static struct recording_settings options_for(const char *const *words)
{
    AUTO_FREE option_list options = options_flatten(recording_options);
    struct recording_settings settings = {0};
    cr_assert_null(options_parse(&options, (char *const *)words, &(struct invocation){.settings = &settings}));
    cr_assert_null(recording_check_usage(&settings));
    scratch_own(settings.locks.held.items);
    scratch_own(settings.locks.waiting.items);
    scratch_own(settings.locks.tracked.items);
    return settings;
}

static enum mode mode_for(const char *const *words)
{
    struct recording_settings settings = options_for(words);
    return recording_mode(&settings);
}

Test(usage, lock_options_take_the_wall_clock_unless_off_cpu_is_asked_for)
{
    cr_assert_eq(mode_for(ARGV("-s")), MODE_CPU);
    cr_assert_eq(mode_for(ARGV("-i")), MODE_WALL);
    cr_assert_eq(mode_for(ARGV("--lock-held=a")), MODE_WALL);
    cr_assert_eq(mode_for(ARGV("--track-lock=a")), MODE_WALL);
    cr_assert_eq(mode_for(ARGV("--lock-waiting", "--mode", "off-cpu")), MODE_OFF_CPU);
}

Test(usage, lock_options_give_a_role_and_each_name_once)
{
    struct lock_settings locks = options_for(ARGV("--lock-held=a", "-g", "--lock-held", "gil")).locks;
    cr_assert(lock_settings_role(&locks) == LOCK_ROLE_HOLDER && lock_settings_names(&locks).count == 2);
    cr_assert_str_eq(lock_settings_names(&locks).items[1], "gil");

    locks = options_for(ARGV("--lock-waiting", "--idle")).locks;
    cr_assert(lock_settings_role(&locks) == LOCK_ROLE_WAITER && lock_settings_names(&locks).count == 0);

    locks = options_for(ARGV("--track-lock=a", "--track-lock", "b", "--threshold", "2ms")).locks;
    cr_assert(lock_settings_role(&locks) == LOCK_ROLE_ANY && lock_settings_names(&locks).count == 2);
    cr_assert_eq(locks.threshold_ns, 2 * NS_PER_MS);
}

Test(usage, locks_has_defaults_of_its_own)
{
    struct outcome outcome = run(perfspy_path(), "locks", "--json", "--", "true");
    assert_contains(outcome.out, "\"rate_hz\": 1000,");
    assert_contains(outcome.out, "\"threshold_ms\": 10.0,");
    assert_contains(run(perfspy_path(), "locks", "--json", "-r", "100", "--", "true").out, "\"rate_hz\": 100,");
}

Test(usage, an_included_table_fills_its_member_and_starts_from_its_initial_values)
{
    struct both {
        struct recording_settings first;
        struct lock_settings second;
    } settings = {0};
#define SETTINGS struct both
    static const struct option_spec table[] = {
        {.heading = "Second"}, {INCLUDE(lock_role_options, second)}, {INCLUDE(recording_options, first)}, {0}};
    AUTO_FREE option_list options = options_flatten(table);
    cr_assert_str_eq(options.items[0].heading, "Second");
    cr_assert_null(options.items[1].heading);
    struct invocation call = {.settings = &settings};
    cr_assert_null(options_parse(&options, (char *const[]){"-g", "--thread", "a", NULL}, &call));
    cr_assert(settings.second.held.count == 1 && settings.first.locks.held.count == 0);
    cr_assert(settings.first.sampling.thread_globs.count == 1 && settings.first.locks.threshold_ns == 10 * NS_PER_MS);
    options_release(&options, &call);
    cr_assert(!settings.second.held.items && !settings.first.sampling.thread_globs.items);
}

Test(usage, the_man_page_has_exactly_the_commands_and_options_of_the_tables)
{
    /* The help is printed from the tables. Both sides are brought to the form "-p, --pid PID". */
    const char *names = "\"$0\" --help | sed -n '/^Commands:/,/^$/s/^  \\([a-z]*\\) .*/\\1/p'";
    const char *options =
        scratch_format("for name in $(%s); do \"$0\" help $name; done | "
                       "sed -En 's/^ +((-[a-zA-Z], )?--[a-z-]+( \\[?[A-Z:]+\\]?)?)( .*|$)/\\1/p' | sort -u",
                       names);
    const char *man_commands = "sed -n '/^.SH COMMANDS/,/^.SH OPTIONS/s/^.SS //p' \"$0\"";
    const char *man_options = "sed -n '/^.SH OPTIONS/,/^.SH /{/^.TP/{n;p}}' \"$0\" | tr -d '\\\\\"' | tr -s ' ' | "
                              "cut -d ' ' -f 2- | sort";
    const char *page = SOURCE_DIR "/man/perfspy.1", *declared = command_run(ARGV("sh", "-c", options, perfspy_path()));
    assert_contains(declared, "-p, --pid PID\n");
    cr_assert_str_eq(command_run(ARGV("sh", "-c", man_options, page)), declared);
    cr_assert_str_eq(command_run(ARGV("sh", "-c", man_commands, page)),
                     command_run(ARGV("sh", "-c", names, perfspy_path())));
}

Test(usage, durations_take_units)
{
    static const struct {
        const char *text;
        uint64_t ns;
    } cases[] = {{"30", 30 * NS_PER_S},  {"1.5s", 1500 * NS_PER_MS}, {"500ms", 500 * NS_PER_MS},
                 {"2m", 120 * NS_PER_S}, {".25h", 900 * NS_PER_S},   {"unlimited", 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t ns = 1;
        cr_assert_null(store_time_limit(cases[i].text, &ns));
        cr_assert_eq(ns, cases[i].ns, "%s", cases[i].text);
    }
}

Test(usage, an_optional_value_is_the_next_word_unless_that_starts_with_a_dash)
{
    static const struct option_spec table[] = {
        {"lock", 'l', "", .value_name = "NAME", .implied = "any", .store = store_in_list}, {0}};
    AUTO_FREE option_list options = options_flatten(table);
    char *const words[] = {"--lock", "a", "--lock", "--lock=b", "-lc", "--lock", "--", "--lock", NULL};
    const char *const expected[] = {"a", "any", "b", "c", "any"};
    text_list locks = {0};
    struct invocation call = {.settings = &locks};
    cr_assert_null(options_parse(&options, words, &call));
    scratch_own(locks.items);
    cr_assert_eq(locks.count, COUNT_OF(expected));
    for (size_t i = 0; i < locks.count; i++)
        cr_assert_str_eq(locks.items[i], expected[i]);
    cr_assert_eq(call.operands.count, 0);
    cr_assert_eq(call.command, words + 7);
}
