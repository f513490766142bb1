/* Makes a span `tick` each millisecond, and prints "on N" once the Nth recorder has one, and "off N" once that has
 * gone. On SIGUSR1 it makes 2,000,000 instants at once, more than a buffer holds. On SIGUSR2 it behaves as if the
 * recorder's lease had run out. */
#include "../workload.h"

#include <perfspy.h>
#include <sys/stat.h>

static volatile sig_atomic_t order;

static void take_order(int number)
{
    order = number;
}

static void flood(void)
{
    for (int i = 0; i < 2000000; i++)
        perfspy_instant("flood", perfspy_category("of some length, to fill it"));
}

static long buffer_kb(void)
{
    struct stat file;
    MUST(fstat(perfspy_v1_process.fd, &file) == 0);
    return file.st_blocks / 2;
}

static void tick(void)
{
    PERFSPY_SCOPE("tick");
    usleep(1000);
}

int main(int argc, char **argv)
{
    signal(SIGUSR1, take_order);
    signal(SIGUSR2, take_order);
    setlinebuf(stdout);
    int count = 0;
    bool was_on = false;
    for (double end_s = ready(argc, argv); is_before(end_s);) {
        bool is_on = perfspy_is_recording();
        if (is_on && !was_on)
            perfspy_begin("session");
        tick();
        if (is_on != was_on)
            printf("%s %d\n", is_on ? "on" : "off", count += is_on);
        was_on = is_on;
        int number = __atomic_exchange_n(&order, 0, __ATOMIC_RELAXED);
        if (number == SIGUSR2)
            perfspy_v1_process.header->lease_end_ns = 1;
        if (number) {
            flood();
            printf("flooded %s, and it is %s\n", number == SIGUSR1 ? "once" : "again",
                   buffer_kb() > 1000 ? "large" : "small");
        }
    }
    printf("buffer_kb=%ld\n", buffer_kb());
}
