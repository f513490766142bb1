#include "symbolize/names/debuginfod.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

/* Like the signals that set it, it belongs to the whole process. */
static atomic_bool is_cancelled;

void debuginfod_cancel(void)
{
    is_cancelled = true;
}

bool debuginfod_was_cancelled(void)
{
    return is_cancelled;
}

/* The library calls this at least once a second. The thread that would read a signal may be the one that waits. */
static int should_stop(void *client, long done, long total)
{
    (void)client, (void)done, (void)total;
    sigset_t pending;
    sigpending(&pending);
    if (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) || sigismember(&pending, SIGHUP) ||
        sigismember(&pending, SIGQUIT))
        debuginfod_cancel();
    return is_cancelled;
}

static bool has_servers(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && *urls;
}

/* It stays loaded, because the TLS libraries under it do not survive being unloaded. */
static void *open_library(void)
{
    return IS_STATIC_BUILD ? NULL : dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
}

/* elfutils 0.188 leaves an empty file in its cache after a cancelled download, and for ten minutes takes that to mean
 * that no server has the file. */
static void forget_miss(const char *build_id)
{
    static const char *const caches[][2] = {{"DEBUGINFOD_CACHE_PATH", ""},
                                            {"HOME", "/.debuginfod_client_cache"},
                                            {"XDG_CACHE_HOME", "/debuginfod_client"},
                                            {"HOME", "/.cache/debuginfod_client"}};
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        const char *folder = getenv(caches[i][0]);
        AUTO_FREE char *path = folder ? must_format("%s%s/%s/debuginfo", folder, caches[i][1], build_id) : NULL;
        struct stat status;
        if (path && lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0)
            unlink(path);
    }
}

int debuginfod_fetch(const char *build_id)
{
    void *library = has_servers() && !should_stop(NULL, 0, 0) ? open_library() : NULL;
    if (!library)
        return -1;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const char *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void (*set_progress)(void *, int (*)(void *, long, long)) = dlsym(library, "debuginfod_set_progressfn");

    int fd = -1;
    void *client = begin && find && end && set_progress ? begin() : NULL;
    if (client) {
        set_progress(client, should_stop);
        fd = find(client, build_id, 0, NULL); /* A length of 0 means that the id is in hex. */
        end(client);
        if (fd < 0 && is_cancelled)
            forget_miss(build_id);
    }
    dlclose(library);
    return fd < 0 ? -1 : fd;
}

const char *debuginfod_missing_step(void)
{
    void *library = open_library();
    if (!library)
        return IS_STATIC_BUILD ? "use a perfspy that is not linked statically" : "install libdebuginfod1";
    dlclose(library);
    return has_servers() ? NULL : "set DEBUGINFOD_URLS to the address of a server";
}
