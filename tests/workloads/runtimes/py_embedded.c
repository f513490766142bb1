/* Embeds Python. On SIGUSR1, it opens the libpython that its second argument names, which it may also have been linked
 * with, and hands the remaining arguments to that interpreter.
 * Truth: main > run_python > the script's frames. */
#include "../workload.h"

#include <dlfcn.h>

FRAME static int run_python(const char *library_path, int argc, char **argv)
{
    void *library = dlopen(library_path, RTLD_NOW | RTLD_GLOBAL);
    MUST(library);
    int (*python_main)(int, char **) = dlsym(library, "Py_BytesMain");
    MUST(python_main);
    int status = python_main(argc, argv);
    NO_TAIL_CALL();
    return status;
}

int main(int argc, char **argv)
{
    MUST(argc > 3);
    sigset_t go;
    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go, NULL);
    ready(argc, argv);
    int number;
    MUST(sigwait(&go, &number) == 0);
    int status = run_python(argv[2], argc - 3, argv + 3);
    NO_TAIL_CALL();
    return status;
}
