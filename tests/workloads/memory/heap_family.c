/* A process that allocates, runs itself again, and then forks two children, of which one exits at once.
 * Truth: `in_parent` and `in_child` each leave 256 MiB live. `before_exec` and `in_brief_child` allocate as much, which
 * goes with their programs. The lasting child frees its copy of its parent's block. */
#include "../workload.h"

#include <sys/wait.h>

#define SIZE ((size_t)256 << 20)

static void *volatile sink;

#define ALLOCATOR(name) \
    FRAME static void *name(void) \
    { \
        return sink = malloc(SIZE); \
    }

ALLOCATOR(before_exec)
ALLOCATOR(in_parent)
ALLOCATOR(in_child)
ALLOCATOR(in_brief_child)

int main(int argc, char **argv)
{
    if (!has_argument(argc, argv, "again")) {
        before_exec();
        MUST(execl(argv[0], argv[0], argc > 1 ? argv[1] : "1", "again", NULL) == 0);
    }
    void *block = in_parent();
    if (fork() == 0)
        _exit(!in_brief_child());
    wait(NULL);
    int ends[2];
    MUST(pipe(ends) == 0);
    if (fork() == 0) {
        free(block);
        in_child();
        close(ends[1]);
        _exit((int)read(ends[0], &(char){0}, 1));
    }
    sleep_until(ready(argc, argv));
    printf("bytes_each=%zu\n", SIZE);
}
