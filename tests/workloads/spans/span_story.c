/* Uses each kind of event once, forks, and aborts in mid-span, all within a few tens of milliseconds. The span `timed`
 * carries the program's own clock from just outside and inside it, and `grow` touches 20 MB. */
#include "../workload.h"

#include <math.h>
#include <perfspy.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

static int64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static void time_a_span(void)
{
    int64_t before_ns = now_ns();
    perfspy_begin("timed", perfspy_integer("before", before_ns));
    int64_t first_ns = now_ns();
    usleep(2000);
    int64_t last_ns = now_ns();
    perfspy_end_with(perfspy_integer("first", first_ns), perfspy_integer("last", last_ns));
    perfspy_instant("after timed");
}

static void describe_things(void)
{
    char long_text[2000] = "";
    memset(long_text, 'x', sizeof long_text - 1);
    PERFSPY_SCOPE("described", perfspy_category("io"), perfspy_text("path", "/etc/motd"), perfspy_integer("size", -5),
                  perfspy_real("ratio", 0.25), perfspy_real("limit", INFINITY));
    MUST(perfspy_begin("") == EINVAL);
    MUST(perfspy_instant(NULL) == EINVAL);
    perfspy_end();
    perfspy_instant("wordy", perfspy_text("a", long_text), perfspy_text("b", long_text), perfspy_text("c", long_text),
                    perfspy_text("d", long_text));
    perfspy_counter("depth", 1.5);
    perfspy_counter("depth", 4, perfspy_category("queue"));
}

static void grow(void)
{
    PERFSPY_SCOPE("grow", perfspy_memory());
    PERFSPY_SCOPE("unmeasured");
    MUST(mmap(NULL, 20000000, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
}

static void *consume(void *argument)
{
    prctl(PR_SET_NAME, "consumer");
    perfspy_begin("consume");
    perfspy_flow_step("job", 7);
    while (thread_cpu_s() < 0.03)
        SPIN(100000);
    perfspy_end();
    perfspy_begin("abandoned");
    return argument;
}

static void *blink(void *argument)
{
    prctl(PR_SET_NAME, "brief");
    perfspy_instant("blink");
    return argument;
}

static void have_a_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        perfspy_end();
        perfspy_begin("in child");
        perfspy_end();
        _exit(0);
    }
    MUST(waitpid(child, NULL, 0) == child);
}

int main(void)
{
    errno = EDOM;
    perfspy_begin("main");
    MUST(errno == EDOM);
    time_a_span();
    describe_things();
    grow();
    perfspy_flow_start("job", 7);
    pthread_join(start_thread(consume, NULL), NULL);
    perfspy_flow_end("job", 7);
    pthread_join(start_thread(blink, NULL), NULL);
    have_a_child();
    perfspy_begin("fatal");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    abort();
}
