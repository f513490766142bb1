/* Queues numbered real-time signals to two busy threads and to the whole process.
 * Harm: a signal is lost or duplicated, its siginfo is altered, or a stray SIGCONT or SIGTRAP arrives. */
#include "../workload.h"

#include <stdatomic.h>

enum {
    RECEIVERS = 2,
    BURST = 30,
    PATIENCE_S = 10
};

static atomic_long received, received_sum, altered, stray;
static atomic_bool is_over;

static void on_queued(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    altered += info->si_code != SI_QUEUE || info->si_pid != getpid();
    received_sum += info->si_value.sival_int;
    received++;
}

static void on_stray(int number)
{
    (void)number;
    stray++;
}

FRAME static void *receiver(void *argument)
{
    while (!is_over)
        SPIN(10000);
    return argument;
}

int main(int argc, char **argv)
{
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = on_queued, .sa_flags = SA_SIGINFO}, NULL);
    sigaction(SIGCONT, &(struct sigaction){.sa_handler = on_stray}, NULL);
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = on_stray}, NULL);
    pthread_t threads[RECEIVERS];
    for (int i = 0; i < RECEIVERS; i++)
        MUST(pthread_create(&threads[i], NULL, receiver, NULL) == 0);

    long sent = 0, sent_sum = 0;
    for (double end_s = ready(argc, argv); is_before(end_s); usleep(200)) {
        for (int i = 0; i < BURST; i++) {
            union sigval value = {.sival_int = (int)sent + 1};
            int to = i % (RECEIVERS + 1);
            int failed =
                to == RECEIVERS ? sigqueue(getpid(), SIGRTMIN, value) : pthread_sigqueue(threads[to], SIGRTMIN, value);
            if (!failed)
                sent_sum += ++sent;
        }
    }
    for (double end_s = now_s() + PATIENCE_S; received < sent && now_s() < end_s;)
        usleep(1000);
    is_over = true;
    for (int i = 0; i < RECEIVERS; i++)
        pthread_join(threads[i], NULL);
    printf("sent=%ld lost=%ld altered=%ld stray=%ld sum_ok=%d\n", sent, sent - received, altered, stray,
           sent_sum == received_sum);
    return sent != received || altered || stray || sent_sum != received_sum;
}
