#include "sampler/capture/ebpf/timers.h"

#include <errno.h>
#include <math.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/hash.h"
#include "sampler/target/diagnose.h"

/* A timer at exactly the rate asked for can stay in step with a frame loop and see only one part of it. So the rate is
 * off by a few percent, as much too high in one epoch as it is too low in the next. */
#define MIN_DETUNING 0.03
#define MAX_DETUNING 0.07
#define EPOCH_PERIODS 32

/* Each epoch costs an interrupt on every CPU, so a longer one is better, up to this length or these periods. Beyond
 * that, a short phase of the program could fall into one epoch and be mismeasured by the whole detuning. */
#define LONG_EPOCH_NS (100.0 * NS_PER_MS)
#define LONG_EPOCH_PERIODS 100

struct error *timers_open(struct timers *timers, int program_fd, uint32_t rate_hz)
{
    *timers = (struct timers){.rate_hz = rate_hz, .random = clock_now_ns()};
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = NS_PER_S / rate_hz,
        .disabled = true,
        .exclude_idle = true,
    };
    TRY(perf_events_open(&attributes, &timers->fds));
    ARRAY_EACH(fd, &timers->fds) {
        if (ioctl(*fd, PERF_EVENT_IOC_SET_BPF, program_fd) != 0)
            return diagnose_ebpf("attach a BPF program to a perf event", errno);
    }
    return NULL;
}

void timers_close(struct timers *timers)
{
    perf_events_close(&timers->fds);
}

static void control_all(struct timers *timers, unsigned long request, uint64_t *argument)
{
    ARRAY_EACH(fd, &timers->fds) {
        ioctl(*fd, request, argument);
    }
}

void timers_retune(struct timers *timers)
{
    double nominal_ns = (double)NS_PER_S / timers->rate_hz;
    double epoch_ns = fmax(EPOCH_PERIODS * nominal_ns, fmin(LONG_EPOCH_NS, LONG_EPOCH_PERIODS * nominal_ns));
    timers->detuning =
        timers->detuning > 0 ? -timers->detuning : random_between(&timers->random, MIN_DETUNING, MAX_DETUNING);
    /* A new period throws away the running one, which on average is half a sample in each epoch. */
    double samples_per_ns = timers->rate_hz * (1 + timers->detuning) / (double)NS_PER_S + 0.5 / epoch_ns;
    uint64_t period_ns = (uint64_t)(1 / samples_per_ns);
    control_all(timers, PERF_EVENT_IOC_PERIOD, &period_ns);
    timers->retune_ns = clock_now_ns() + (uint64_t)epoch_ns;
}

void timers_enable(struct timers *timers)
{
    timers_retune(timers);
    control_all(timers, PERF_EVENT_IOC_ENABLE, NULL);
}

void timers_disable(struct timers *timers)
{
    control_all(timers, PERF_EVENT_IOC_DISABLE, NULL);
}
