/* Profiles itself, saves the recording as self.folded and self.perfspy, and prints what each call said.
 * It has three spans, and a function `burn`. It exits with 1 if it ever has a child or a SIGCHLD. */
#include "../workload.h"

#include <perfspy.h>
#include <sys/wait.h>

#define SHOW(call) printf(#call ": %s\n", (call) ?: "ok")

static void on_child(int number)
{
    (void)number;
    _exit(1);
}

FRAME static void burn(void)
{
    PERFSPY_SCOPE("say \"ça\"\\");
    for (double end_s = thread_cpu_s() + 0.01; thread_cpu_s() < end_s;)
        SPIN(100000);
}

static void print_statistics(const char *path)
{
    struct perfspy_statistics statistics;
    const char *error = perfspy_load_statistics(path, &statistics);
    printf("load: %s\n", error ?: statistics.title);
    for (size_t i = 0; i < statistics.span_count; i++) {
        const struct perfspy_span_statistics *span = &statistics.spans[i];
        bool is_right = span->total_ms >= 30 && span->total_ms <= statistics.duration_s * 1000 && span->max_ms >= 10;
        printf("span %s, %d times, %s\n", span->name, (int)span->count, is_right ? "timed" : "mistimed");
    }
    for (size_t i = 0; i < statistics.function_count; i++)
        if (statistics.functions[i].self_ms > 0)
            printf("function %s\n", statistics.functions[i].name);
    perfspy_free_statistics(&statistics);
}

int main(void)
{
    signal(SIGCHLD, on_child);
    SHOW(perfspy_stop());
    SHOW(perfspy_start_with("wrong", (const char *const[]){"--rate", "fast", NULL}));
    printf("before=%d\n", perfspy_is_recording());
    const char *const options[] = {"--rate", "1000", NULL};
    SHOW(perfspy_start_with("Level 2", options));
    if (!perfspy_is_recording())
        return 0;
    SHOW(perfspy_start("again"));
    for (int i = 0; i < 3; i++)
        burn();
    SHOW(perfspy_save("early.svg"));
    SHOW(perfspy_stop());
    printf("after=%d\n", perfspy_is_recording());
    SHOW(perfspy_save("self.folded"));
    SHOW(perfspy_save("self.perfspy"));
    SHOW(perfspy_save("self.nonsense"));
    print_statistics(NULL);
    print_statistics("missing.perfspy");
    return waitpid(-1, NULL, WNOHANG | __WALL) != -1;
}
