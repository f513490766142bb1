/* The viewer in Chromium and in Firefox, and its logic in Node. */
#include <signal.h>
#include <sys/stat.h>

#include "profiles.h"
#include "support/browser.h"
#include "support/cli.h"
#include "support/python.h"

#define HOSTILE_NAME "</script><img src=x onerror=alert(1)><!--&amp;\"'\n\xff"

TestSuite(viewer, .init = enter_scratch, .timeout = 180);

#define TestEachBrowser(name) \
    static void name(void); \
    Test(viewer, name##_in_chromium) \
    { \
        run_in("chromium", name); \
    } \
    Test(viewer, name##_in_firefox) \
    { \
        run_in("firefox-esr", name); \
    } \
    static void name(void)

static void run_in(const char *browser, void (*body)(void))
{
    require_browser(browser);
    cr_assert_eq(setenv("PERFSPY_BROWSER", browser, true), 0);
    body();
}

#define render(...) command_run(ARGV(perfspy_path(), "render", __VA_ARGS__))

static void write_shop(void)
{
    cr_assert_eq(mkdir("checkout", 0755), 0);
    scratch_write("checkout/shop.c", "\n\n\n\n\n\n\n\n\n\n\n\tparse(text);\n");
    render(save_shop("shop.perfspy", NULL), "--source", "checkout", "-o", "shop.html");
}

static void write_folded_pages(void)
{
    scratch_write("old.folded", "main;serve;parse 100\nmain;serve;reply;encode 50\nmain;load 10\n");
    scratch_write("new.folded", "main;serve;parse 150\nmain;serve;answer;encode 50\n");
    render("old.folded", "-o", "old.html");
    command_run(ARGV(perfspy_path(), "diff", "old.folded", "new.folded", "-o", "diff.html"));
    command_run(ARGV("sh", "-c", "seq -s ';' -f f%g 5000 | sed 's/$/ 1/' > deep.folded"));
    render("deep.folded", "-o", "deep.html");
    command_run(ARGV("sh", "-c", "sed -E 's/(id=.data.[^>]*>.{40})[^<]*/\\1/' deep.html > damaged.html"));
}

TestEachBrowser(shows_and_explains_a_profile)
{
    write_shop();
    write_folded_pages();
    render("shop.perfspy", "--to", "20s", "--reverse", "-o", "again.html");
    render("shop.perfspy", "--thread", "nobody", "-o", "empty.html");
    render(save_shop("hostile.perfspy", HOSTILE_NAME), "-o", "hostile.html");
    check_in_browser("viewer.js");
}

TestEachBrowser(has_the_totals_of_report)
{
    render(save_random("random.perfspy"), "-o", "random.html");
    check_in_browser("viewer_totals.js", perfspy_path());
}

TestEachBrowser(leads_to_the_longest_hold_of_the_gil)
{
    /* Before it is ready, its main thread has long holds too. */
    struct workload stutter =
        workload_start_command(ARGV(python_system()->path, "-B", workload_source("gil_stutter.py"), "30", "0.1"));
    command_run(ARGV(RECORD, "--track-lock", "gil", "--rate", "500", "-o", "stutter.html", "-o", "stutter.perfspy",
                     "--duration", "1.5", "--pid", scratch_format("%d", stutter.pid)));
    kill(stutter.pid, SIGKILL);
    process_finish(&stutter.process);
    json_t *listing = parse_json(command_run(ARGV(perfspy_path(), "locks", "stutter.perfspy", "--json")));
    json_t *hold, *longest = NULL;
    size_t i;
    json_array_foreach(json_object_get(listing, "holds"), i, hold)
    {
        if (json_array_size(json_object_get(hold, "waiters")) &&
            json_number_value(json_object_get(hold, "duration_ms")) >
                json_number_value(json_object_get(longest, "duration_ms")))
            longest = hold;
    }
    cr_assert_not_null(longest);
    json_t *stack = json_object_get(longest, "stack");
    const char *culprit = json_string_value(json_array_get(stack, json_array_size(stack) - 2));
    check_in_browser("viewer_stutter.js", scratch_format("%.*s", (int)strcspn(culprit, " "), culprit),
                     scratch_format("%f", json_number_value(json_object_get(longest, "duration_ms"))),
                     scratch_format("%zu", json_array_size(json_object_get(longest, "waiters"))));
    json_decref(listing);
}

Test(viewer, passes_the_unit_tests_of_its_logic)
{
    require_program("node");
    write_shop();
    write_folded_pages();
    render(save_random("random.perfspy"), "-o", "random.html");
    command_run(
        ARGV("sh", "-c",
             "esbuild \"$0\"/*.test.js --bundle --platform=node --format=esm --out-extension:.js=.mjs --outdir=unit",
             (SOURCE_DIR "/tests/unit/render/viewer")));
    struct outcome outcome = run("sh", "-c", "node --test unit/*.mjs");
    cr_assert_eq(outcome.status, 0, "%s%s", outcome.out, outcome.err);
}

Test(viewer, comes_from_each_command_that_writes_a_profile)
{
    const char *pid = start_busy();
    const char *const *const commands[] = {
        ARGV("record", "--pid", pid, "-d", "0.2", "-o", "out.html"),
        ARGV("why", "--pid", pid, "-d", "0.2", "-o", "out.html"),
        ARGV("locks", "--pid", pid, "-d", "0.2", "-o", "out.html"),
        ARGV("watch", "--pid", pid, "-d", "0.3", "-f", "html", "--dir", "."),
    };
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        command_run(command_join(ARGV(perfspy_path()), commands[i]));
        assert_contains(command_run(ARGV("sh", "-c", "head -c 200 *.html && rm *.html")), "<!DOCTYPE html>");
    }
}
