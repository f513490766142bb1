/* Has no SDK until SIGUSR1, when a thread loads the plugin in its second argument. It prints "unloaded" once that has
 * made a span for a recorder and been unloaded, and the thread has ended. */
#include "../workload.h"

#include <dlfcn.h>

static void *use_plugin(void *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    MUST(plugin);
    int (*work)(void) = (int (*)(void))dlsym(plugin, "plugin_work");
    while (!work())
        usleep(1000);
    MUST(dlclose(plugin) == 0);
    return NULL;
}

int main(int argc, char **argv)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    MUST(argc > 2 && sigprocmask(SIG_BLOCK, &signals, NULL) == 0);
    double end_s = ready(argc, argv);
    MUST(sigwait(&signals, &(int){0}) == 0);
    pthread_join(start_thread(use_plugin, argv[2]), NULL);
    puts("unloaded");
    fflush(stdout);
    sleep_until(end_s);
}
