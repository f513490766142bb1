/* What a scraper of /debug/pprof/profile gets. */
#include <stdlib.h>

#include "served.h"
#include "support/python.h"

#define NEXT "/debug/pprof/profile"

TestSuite(scraping, .init = enter_scratch, .timeout = 90);

/* Threads that sleep, and one after another that works under a name that no other has had. */
#define PROGRAM \
    "import itertools, threading, time\n" \
    "def doze(): time.sleep(600)\n" \
    "def work():\n" \
    "    end = time.thread_time() + 0.01\n" \
    "    while time.thread_time() < end: pass\n" \
    "for _ in range(8): threading.Thread(target=doze, daemon=True).start()\n" \
    "print('ready', flush=True)\n" \
    "for n in itertools.count():\n" \
    "    word = ''.join(chr(97 + int(digit)) for digit in str(n))\n" \
    "    thread = threading.Thread(target=work, name=word if n % 2 else f'job-{n}')\n" \
    "    thread.start()\n" \
    "    thread.join()\n"

static const char *pprof(const char *option, const char *files)
{
    return command_run(ARGV("sh", "-c", scratch_format("go tool pprof %s %s", option, files)));
}

static size_t count_lines_after(const char *text, const char *heading)
{
    const char *start = strstr(text, heading);
    cr_assert(start, "no \"%s\" in:\n%s", heading, text);
    size_t count = 0;
    for (const char *at = start; (at = strchr(at, '\n')) && at[1] && at[1] != '\n'; at++)
        count++;
    return count;
}

Test(scraping, a_wall_clock_recording_gives_cpu_time_with_few_labels)
{
    require_program("go");
    struct served served = serve_target(workload_start_command(ARGV(SYSTEM_PYTHON, "-c", PROGRAM)), "0", false,
                                        ARGV("--idle", "--rate", "500"));
    const char *tags = "";
    for (int scrape = 0; !strstr(tags, "[other]"); scrape++) {
        cr_assert_lt(scrape, 40, "the names were never cut off:\n%s", tags);
        assert_answer(ask(&served, NEXT "?seconds=1&debug=0"), 200, "\x1f\x8b");
        cr_assert_eq(rename("body", scratch_format("%d.pb.gz", scrape)), 0);
        tags = pprof("-tags", "*.pb.gz");
    }
    served_finish(&served);
    cr_assert_leq(count_lines_after(tags, " thread:"), 33, "%s", tags);
    assert_contains(tags, "job-N\n");
    assert_lacks(tags, "tid:");

    const char *top = pprof("-top -unit=ms", "0.pb.gz");
    assert_contains(top, "Type: cpu\n");
    assert_contains(top, " work\n");
    assert_lacks(top, "doze");
    /* One thread works at a time, while nine sleep. */
    cr_assert_lt(strtod(strstr(top, "samples = ") + strlen("samples = "), NULL), 1500, "%s", top);
}

Test(scraping, no_seconds_are_the_default_as_in_go)
{
    struct served served = serve("0", false, ARGV("--rate", "500"));
    const char *const *request = ARGV("--max-time", "0.5", scratch_format("%s" NEXT "?seconds=0", served.url));
    const int timed_out = 28;
    cr_assert_eq(process_run(command_join(served.curl_words, request)).status, timed_out);
    served_finish(&served);
}

Test(scraping, a_recording_without_cpu_time_is_not_passed_off_as_one)
{
    struct served served = serve_target(workload_start("sleepers"), "0", false, ARGV("--mode", "off-cpu"));
    assert_answer(ask(&served, NEXT "?seconds=1"), 409, "--mode off-cpu cannot give");
    served_finish(&served);
}
