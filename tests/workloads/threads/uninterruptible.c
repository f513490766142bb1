/* Each thread sleeps uninterruptibly over and over. `grace` waits for the kernel's RCU, and never for storage. `sync`
 * and `direct` wait for the storage under the folder that is the second argument, if it has any. */
#include "../workload.h"

#include <fcntl.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>

enum {
    BLOCK_SIZE = 1 << 20
};

static char block[BLOCK_SIZE] __attribute__((aligned(4096)));

static void *await_grace_periods(void *unused)
{
    pthread_setname_np(pthread_self(), "grace");
    while (!is_terminated && syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0) == 0)
        continue;
    return unused;
}

static void *write_and_sync(void *folder)
{
    pthread_setname_np(pthread_self(), "sync");
    int fd = open(folder, O_TMPFILE | O_RDWR, 0600);
    while (!is_terminated && pwrite(fd, "x", 1, 0) == 1 && fsync(fd) == 0)
        continue;
    return NULL;
}

static void *read_directly(void *folder)
{
    pthread_setname_np(pthread_self(), "direct");
    int fd = open(folder, O_TMPFILE | O_RDWR | O_DIRECT, 0600);
    bool is_written = pwrite(fd, block, sizeof block, 0) > 0;
    while (!is_terminated && is_written && pread(fd, block, sizeof block, 0) > 0)
        continue;
    return NULL;
}

int main(int argc, char **argv)
{
    MUST(argc > 2);
    start_thread(await_grace_periods, NULL);
    start_thread(write_and_sync, argv[2]);
    start_thread(read_directly, argv[2]);
    sleep_until(ready(argc, argv));
    printf("threads=3\n");
}
