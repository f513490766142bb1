#include "symbolize/names/debuginfod.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>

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

int debuginfod_fetch(const char *build_id)
{
    void *library = has_servers() ? open_library() : NULL;
    if (!library)
        return -1;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const char *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");

    int fd = -1;
    void *client = begin && find && end ? begin() : NULL;
    if (client) {
        fd = find(client, build_id, 0, NULL); /* A length of 0 means that the id is in hex. */
        end(client);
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
