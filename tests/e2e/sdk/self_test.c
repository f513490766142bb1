#include "answers.h"

TestSuite(self, .init = enter_scratch, .timeout = 60);

static const char *program_variable(void)
{
    return scratch_format("PERFSPY_PROGRAM=%s", perfspy_path());
}

Test(self, a_program_starts_stops_saves_and_reads_its_own_profile)
{
    const char *temporary = scratch_format("TMPDIR=%s", scratch_path(""));
    const char *said = command_run(ARGV("env", program_variable(), temporary, workload_path("span_self")));
    static const char *const parts[] = {
        "perfspy_stop(): there is no recording to stop",
        "--rate",
        "before=0\nperfspy_start_with(\"Level 2\", options): ok\n",
        "perfspy_start(\"again\"): this program is being recorded already",
        "perfspy_save(\"early.svg\"): the recording is still going on",
        "perfspy_stop(): ok\nafter=0\nperfspy_save(\"self.folded\"): ok\nperfspy_save(\"self.perfspy\"): ok\n",
        "load: Level 2\nspan say \"ça\"\\, 3 times, timed\n",
        "function burn\n",
        "load: cannot read missing.perfspy",
    };
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        assert_contains(said, parts[i]);
    assert_lacks(said, "nonsense\"): ok");
    assert_lacks(said, "NULL}): ok");
    assert_contains(scratch_read("self.folded"), "main;burn");
    cr_assert_str_eq(list_scratch(), "self.folded\nself.perfspy\n");
}

/* What span_self prints when its perfspy runs `script` in place of giving statistics. */
static const char *run_with_answer(const char *script)
{
    scratch_write("other",
                  scratch_format("#!/bin/sh\nreal='%s'\ncase $1 in --sdk-*) %s ;; *) exec \"$real\" \"$@\" ;; esac\n",
                                 perfspy_path(), script));
    command_run(ARGV("chmod", "+x", "other"));
    return command_run(ARGV("env", "PERFSPY_PROGRAM=./other", workload_path("span_self")));
}

Test(self, says_when_perfspy_is_older_than_the_header)
{
    const char *said = run_with_answer("echo \"perfspy: expected a command before $1\" >&2; exit 2");
    assert_contains(said, "perfspy_save(\"self.folded\"): ok");
    assert_contains(said, "load: ./other is older than the perfspy.h");
}

Test(self, refuses_statistics_that_are_cut_short)
{
    assert_contains(run_with_answer("\"$real\" \"$@\" | head -c 72"), "load: ./other did not print the statistics");
}

Test(self, leaves_no_folder_behind_when_its_perfspy_left_a_journal)
{
    cr_assert_eq(run("mkdir", "temporary").status, 0);
    setenv("TMPDIR", scratch_path("temporary"), true);
    assert_contains(run_with_answer("[ -f \"$2\" ] && touch \"$2-journal\"; exec \"$real\" \"$@\""), "load: Level 2");
    cr_assert_str_empty(command_run(ARGV("ls", "-A", "temporary")));
}

Test(self, says_how_to_find_a_perfspy_that_is_missing)
{
    struct outcome outcome = run("env", "PERFSPY_PROGRAM=/nowhere", "PERFSPY=1", workload_path("span_self"));
    assert_outcome(outcome, 0, "PERFSPY=1 has no effect: cannot run /nowhere");
    assert_contains(outcome.out, "set PERFSPY_PROGRAM");
}

Test(self, the_environment_switches_a_program_on_from_its_start_to_its_exit)
{
    struct process process =
        process_start(ARGV("env", program_variable(), "PERFSPY=1", workload_path("span_server"), "0.01"));
    const char *path = scratch_format("perfspy-span_server-%d.trace.json", process.pid);
    assert_contains(process_finish(&process).out, "on 1");
    assert_contains(scratch_read(path), "\"session\"");

    scratch_write("config.json", "{\"trace_file_on_start\": \"named.json\"}");
    command_run(ARGV("env", program_variable(), "PERFSPY=config.json", workload_path("span_server"), "0.01"));
    assert_contains(scratch_read("named.json"), "\"tick\"");
    assert_lacks(command_run(ARGV("env", program_variable(), "PERFSPY=0", workload_path("span_server"), "0.01")),
                 "on 1");
}
