/* What the summary advises fits the program, and agrees with its counts. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "support/command.h"
#include "support/recording.h"
#include "support/scratch.h"

static void assert_says(const struct folded *profile, const char *text, bool is_expected)
{
    cr_assert_eq(strstr(profile->messages, text) != NULL, is_expected, "\"%s\" in:\n%s", text, profile->messages);
}

static const char *stripped(const char *workload)
{
    const char *path = scratch_path("bare");
    command_run(ARGV("strip", "-o", path, workload_path(workload)));
    return path;
}

TestEachBackend(advice, gives_a_sleeper_the_share_that_the_count_does)
{
    struct workload sleepers = workload_start_command(ARGV(stripped("sleepers"), WORKLOAD_UNTIL_FINISHED));
    struct folded profile = record(&sleepers, "--idle", "--rate", "200");
    double share = 100 * recording_figure(&profile, "unnamed") / profile.total;
    assert_says(&profile, scratch_format(" %.0f%% of samples have unnamed frames in %s", share, scratch_path("bare")),
                true);
}

/* A runtime is known by the name of its binary. */
static struct folded record_generated_code_of(const char *binary_name)
{
    command_run(ARGV("cp", workload_path("generated"), scratch_path(binary_name)));
    struct workload workload =
        workload_start_command(ARGV(scratch_path(binary_name), WORKLOAD_UNTIL_FINISHED, "frameless"));
    struct folded profile = record(&workload, "--duration", "200ms");
    workload_finish(&workload);
    return profile;
}

Test(advice, on_generated_code_is_for_the_runtime_that_made_it)
{
    struct folded profile = record_generated_code_of("libjvm.so");
    assert_says(&profile, "jcmd PID Compiler.perfmap", true);
    assert_says(&profile, "node", false);
    profile = record_generated_code_of("node");
    assert_says(&profile, "--perf-basic-prof", true);
    profile = record_generated_code_of("plain");
    assert_says(&profile, "unnamed frames in generated code", true);
    assert_says(&profile, "may lack a caller in generated code", true);
    assert_says(&profile, "node", false);
    assert_says(&profile, "map", false);
}

Test(advice, does_not_wait_for_a_stalled_debuginfod_server_after_ctrl_c)
{
    int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    cr_assert(bind(server, (struct sockaddr *)&address, size) == 0 && listen(server, 8) == 0 &&
              getsockname(server, (struct sockaddr *)&address, &size) == 0);
    setenv("DEBUGINFOD_URLS", scratch_format("http://127.0.0.1:%d", ntohs(address.sin_port)), 1);
    setenv("DEBUGINFOD_CACHE_PATH", scratch_path("cache"), 1);
    setenv("DEBUGINFOD_TIMEOUT", "3600", 1);
    setenv("no_proxy", "*", 1);
    if (!dlopen("libdebuginfod.so.1", RTLD_LAZY))
        cr_skip_test("libdebuginfod1 is not installed");

    struct workload chain = workload_start_command(ARGV(stripped("chain"), WORKLOAD_UNTIL_FINISHED));
    struct recording recording = recording_start(&chain, "--debuginfod", "--duration", WORKLOAD_UNTIL_FINISHED);
    cr_assert_eq(poll(&(struct pollfd){.fd = server, .events = POLLIN}, 1, 30000), 1, "it never asked the server");
    kill(recording.process.pid, SIGINT);
    struct folded profile = recording_finish(&recording);
    cr_assert_gt(profile.total, 0);
    assert_says(&profile, "downloads from debuginfod were interrupted", true);
    /* The library would take an empty file to mean that no server has it. */
    cr_assert_str_empty(command_run(ARGV("find", scratch_path("cache"), "-name", "debuginfo")));
}
