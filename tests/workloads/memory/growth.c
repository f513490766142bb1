/* After SIGUSR1, or at once with "now": grow_large makes 300 MB resident and grow_small 100 MB, in two threads at once,
 * and then spin keeps each busy and grows nothing. It prints "grown" and waits.
 *
 * With "ways" it instead grows by 20 MB in each of by_huge_pages, by_populate, by_read, by_file and in_bursts (which
 * sleeps after each), and by 160 MB that it frees again in churn. */
#include "../workload.h"

#include <fcntl.h>
#include <sys/mman.h>

#define MB 1000000L
#define PAGE 4096L
#define HUGE_PAGE (2L << 20)
#define WAY_SIZE (20 * MB)

INLINED char *map_anonymous(long size, int flags, int advice)
{
    char *memory = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    MUST(memory != MAP_FAILED);
    madvise(memory, (size_t)size, advice);
    return memory;
}

INLINED void touch(volatile char *memory, long size)
{
    for (long offset = 0; offset < size; offset += PAGE)
        memory[offset] = 1;
}

FRAME static void grow_large(void)
{
    touch(map_anonymous(300 * MB, 0, MADV_NOHUGEPAGE), 300 * MB);
}

FRAME static void grow_small(void)
{
    touch(map_anonymous(100 * MB, 0, MADV_NOHUGEPAGE), 100 * MB);
}

FRAME static void spin(void)
{
    double end_s = now_s() + 0.01;
    BURN_UNTIL(end_s);
}

FRAME static void by_huge_pages(void)
{
    touch(map_anonymous(WAY_SIZE + HUGE_PAGE, 0, MADV_HUGEPAGE), WAY_SIZE);
}

FRAME static void by_populate(void)
{
    map_anonymous(WAY_SIZE, MAP_POPULATE, MADV_NORMAL);
    NO_TAIL_CALL();
}

FRAME static void by_read(void)
{
    int zeros = open("/dev/zero", O_RDONLY);
    char *memory = map_anonymous(WAY_SIZE, 0, MADV_NOHUGEPAGE);
    for (long left = WAY_SIZE, size; left > 0; left -= size)
        MUST((size = read(zeros, memory + WAY_SIZE - left, (size_t)left)) > 0);
}

FRAME static void by_file(void)
{
    int file = memfd_create("growth", 0);
    MUST(file >= 0 && ftruncate(file, WAY_SIZE) == 0);
    char *memory = mmap(NULL, WAY_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    MUST(memory != MAP_FAILED);
    touch(memory, WAY_SIZE);
}

FRAME static void in_bursts(void)
{
    touch(map_anonymous(MB, 0, MADV_NOHUGEPAGE), MB);
}

FRAME static void churn(void)
{
    for (int i = 0; i < 16; i++) {
        char *memory = map_anonymous(10 * MB, 0, MADV_NOHUGEPAGE);
        touch(memory, 10 * MB);
        munmap(memory, 10 * MB);
    }
}

static void grow_in_every_way(void)
{
    void (*const ways[])(void) = {by_huge_pages, by_populate, by_read, by_file, churn};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        ways[i]();
        spin();
    }
    for (int i = 0; i < WAY_SIZE / MB; i++) {
        in_bursts();
        usleep(2000);
    }
}

static void *helper(void *argument)
{
    pthread_setname_np(pthread_self(), "helper");
    grow_small();
    spin();
    return argument;
}

static long resident_bytes(void)
{
    char text[128] = "";
    int statm = open("/proc/self/statm", O_RDONLY);
    MUST(read(statm, text, sizeof text - 1) > 0);
    close(statm);
    const char *resident = strchr(text, ' ');
    MUST(resident);
    return strtol(resident, NULL, 10) * PAGE;
}

int main(int argc, char **argv)
{
    sigset_t go;
    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go, NULL);
    long first_bytes = resident_bytes();
    double end_s = ready(argc, argv);
    if (!has_argument(argc, argv, "now"))
        sigwaitinfo(&go, NULL);
    if (has_argument(argc, argv, "ways")) {
        grow_in_every_way();
    } else {
        pthread_t thread = start_thread(helper, NULL);
        grow_large();
        spin();
        pthread_join(thread, NULL);
    }
    puts("grown");
    fflush(stdout);
    sleep_until(end_s);
    printf("first_bytes=%ld last_bytes=%ld\n", first_bytes, resident_bytes());
    return 0;
}
