/* Sets up Ceph's client library again and again, and connects to nothing. It is here for the size of that library's
 * debug data. */
#include "../workload.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
    void *library = dlopen("librados.so.2", RTLD_NOW);
    MUST(library);
    int (*create)(void **client, const char *name) = dlsym(library, "rados_create");
    void (*shut_down)(void *client) = dlsym(library, "rados_shutdown");
    MUST(create && shut_down);
    for (double end_s = ready(argc, argv); is_before(end_s);) {
        void *client;
        MUST(create(&client, NULL) == 0);
        shut_down(client);
    }
    printf("end_s=%f\n", now_s());
    return 0;
}
