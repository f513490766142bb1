/* Real programs, and languages other than C. */
#include "support/command.h"
#include "support/recording.h"
#include "support/scratch.h"

TestEachBackend(programs, stripped_redis_under_load_reaches_main)
{
    require_program("redis-server");
    require_program("redis-benchmark");
    const char *socket = scratch_path("redis.socket");
    struct process server = process_start(
        ARGV("redis-server", "--port", "0", "--unixsocket", socket, "--save", "", "--dir", scratch_path("")));
    process_await_output(&server, "eady to accept connections");
    struct process load = process_start(ARGV("redis-benchmark", "-s", socket, "-t", "set,get,zadd", "-P", "16", "-l"));
    process_await_output(&load, "SET");

    struct workload redis = {.process = server, .pid = server.pid};
    struct folded profile = record(&redis, "--duration", "1s");
    assert_share_at_least(&profile, "main", 99);
    assert_some(&profile, "main;aeMain;...;readQueryFromClient;...;processCommand");
}

TestEachBackend(programs, cpp_names_are_demangled_without_parameters)
{
    struct workload shapes = workload_start("shapes");
    struct folded profile = record(&shapes);
    assert_nearly_all(&profile, "main;geometry::Canvas::operator();geometry::Polygon<double, 5>::area");
}

TestEachBackend(programs, rust_names_are_demangled_without_hashes)
{
    const char *path = workload_compile("rustc", "ledger.rs", "-O", "-g");
    struct workload ledger = workload_start_command(ARGV(path, WORKLOAD_UNTIL_FINISHED));
    struct folded profile = record(&ledger);
    assert_nearly_all(&profile, "main;...;ledger::main;*ledger::books::Account*::settle;ledger::books::audit");
}
