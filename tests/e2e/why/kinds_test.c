/* On each kind of lock, a slow holder among brief ones is the first cause, and idle threads are no victims. */
#include <fnmatch.h>

#include "support/why.h"

#define UNTIL_FINISHED WORKLOAD_UNTIL_FINISHED
#define RUN "--subprocesses", "--rate", "300", "--duration", "300ms"

/* `lock` is a glob. `function` is NULL where the program has no symbols. Returns the first cause's link. */
static const json_t *assert_slow_holder(const json_t *result, const char *via, const char *lock, const char *function)
{
    const json_t *cause = first_cause(result), *link = root_cause(cause), *causes = array_at(result, "causes");
    cr_assert_eq(json_array_size(array_at(cause, "chain")), 1, "%s", show(cause));
    cr_assert_str_eq(string_at(link, "thread"), "slow", "%s", show(causes));
    cr_assert_str_eq(string_at(link, "via"), via);
    cr_assert_eq(fnmatch(lock, string_at(link, "lock"), 0), 0, "%s", show(link));
    cr_assert(!function || has_frame(link, function), "%s", show(causes));
    for (ITEMS(each, causes)) {
        const char *victim = string_at(json_object_get(each, "victim"), "thread");
        /* The JVM's compilers are not idle when they wait for the lock on their queue. */
        bool is_compiler_at_work =
            strstr(victim, "CompilerThre") && has_frame(json_object_get(each, "victim"), "__lll_lock_wait");
        cr_assert(strcmp(victim, "brief") == 0 || strcmp(victim, "slow") == 0 || is_compiler_at_work, "%s", show(each));
    }
    return link;
}

static void check(const char *const *command, const char *via, const char *lock, const char *function)
{
    struct workload workload = workload_start_command(command);
    assert_slow_holder(why(&workload, RUN), via, lock, function);
    kill(workload.pid, SIGTERM);
    process_finish(&workload.process);
}

#define SLOW_HOLDER workload_path("slow_holder"), UNTIL_FINISHED

Test(kinds, a_posix_semaphore_leads_to_its_slow_holder_in_any_process)
{
    backend_select("ebpf");
    check(ARGV(SLOW_HOLDER, "semaphore"), "semaphore", "g_semaphore", "flush");
    check(ARGV(SLOW_HOLDER, "semaphore", "processes"), "semaphore", "semaphore@lookup*", "flush");
}

Test(kinds, a_system_v_semaphore_leads_to_its_slow_holder)
{
    backend_select("ebpf");
    check(ARGV(SLOW_HOLDER, "sysv", "processes"), "semaphore", "semaphore@lookup*", "flush");
}

Test(kinds, a_shared_mutex_leads_to_its_slow_reader)
{
    backend_select("ebpf");
    check(ARGV(workload_path("slow_reader"), UNTIL_FINISHED), "lock", "g_table", "flush");
}

Test(kinds, an_abseil_mutex_leads_to_its_slow_reader)
{
    backend_select("ebpf");
    if (process_run(ARGV("pkg-config", "absl_synchronization")).status != 0)
        cr_skip_test("abseil is not installed");
    const char *path =
        workload_compile("g++", "slow_reader.cpp", "-O1", "-g", "-DUSE_ABSEIL", "-labsl_synchronization");
    check(ARGV(path, UNTIL_FINISHED), "lock", "g_table", "flush");
}

Test(kinds, a_rust_rwlock_leads_to_its_slow_writer_or_reader_even_if_stripped)
{
    backend_select("ebpf");
    const char *path = workload_compile("rustc", "slow_rwlock.rs", "-O", "-g");
    check(ARGV(path, UNTIL_FINISHED), "lock", "slow_rwlock::TABLE", "*::flush");
    command_run(ARGV("strip", path));
    check(ARGV(path, UNTIL_FINISHED, "reader"), "lock", "slow_rwlock+0x*", NULL);
}

Test(kinds, musls_locks_lead_to_their_slow_holder_even_if_stripped)
{
    backend_select("ebpf");
    const char *path = workload_compile("musl-gcc", "slow_holder.c", "-O1", "-g");
    check(ARGV(path, UNTIL_FINISHED, "mutex"), "lock", "g_mutex", "flush");
    path = workload_compile("musl-gcc", "slow_holder.c", "-O1", "-static", "-s");
    check(ARGV(path, UNTIL_FINISHED, "rwlock"), "lock", "slow_holder+0x*", NULL);
    check(ARGV(path, UNTIL_FINISHED, "semaphore"), "semaphore", "slow_holder+0x*", NULL);
}

Test(kinds, a_java_monitor_leads_to_its_slow_holder)
{
    backend_select("ebpf");
    require_program("javac");
    const char *source = workload_source("SlowMonitor.java");
    check(ARGV("java", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", source, UNTIL_FINISHED), "lock",
          "lock@synchronized*", "JVM_Sleep*");
}

Test(kinds, a_python_lock_leads_to_its_slow_holder_and_a_queue_or_an_event_does_not)
{
    backend_select("ebpf");
    check(ARGV("/usr/bin/python3", workload_source("slow_lock.py"), UNTIL_FINISHED), "lock", "__main__.table",
          "flush*");
}

TestEachBackend(kinds, a_file_lock_leads_to_its_slow_holder_in_another_process)
{
    check(ARGV(SLOW_HOLDER, "flock", scratch_path("")), "file-lock", "flock */turns.lock", "flush");
    check(ARGV(SLOW_HOLDER, "fcntl", scratch_path("")), "file-lock", "fcntl */turns.lock", "flush");
}

Test(kinds, the_owner_of_a_file_lock_is_found_outside_the_target_and_in_another_pid_namespace)
{
    backend_select("ptrace");
    struct workload workload = workload_start_in_namespace(ARGV(SLOW_HOLDER, "flock", scratch_path("")));
    const json_t *link = assert_slow_holder(why(&workload, RUN), "file-lock", "flock *", "flush");
    cr_assert_str_eq(string_at(link, "evidence"), "owner");

    const char *path = scratch_path("held.lock");
    struct workload holder =
        workload_start_command(ARGV("flock", "--no-fork", path, workload_path("slow_reader"), UNTIL_FINISHED));
    struct workload waiter = workload_start_command(ARGV("sh", "-c", "echo ready; exec flock \"$0\" true", path));
    link = root_cause(first_cause(why(&waiter, RUN)));
    cr_assert_eq(number_at(link, "pid"), holder.pid, "%s", show(link));
}
