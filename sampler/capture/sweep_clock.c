#include "sampler/capture/sweep_clock.h"

#include <sys/param.h>

#include "base/hash.h"
#include "sampler/capture/backend.h"

#define MAX_CAPTURE_STRIDE_NS (250 * NS_PER_MS)

static void draw_due_time(struct sweep_clock *clock)
{
    double periods = (double)clock->index + random_between(&clock->random, 0, 1);
    clock->due_ns = clock->start_ns + (uint64_t)(periods * (double)clock->period_ns);
}

static uint64_t period_at(const struct sweep_clock *clock, uint64_t ts_ns)
{
    return (MAX(ts_ns, clock->start_ns) - clock->start_ns) / clock->period_ns;
}

void sweep_clock_start(struct sweep_clock *clock, uint32_t rate_hz, uint32_t samples_per_period)
{
    clock->random = clock->start_ns = clock_now_ns();
    clock->samples_per_period = samples_per_period;
    clock->period_ns = NS_PER_S * samples_per_period / rate_hz;
    clock->index = 0;
    clock->stride = 1;
    draw_due_time(clock);
}

void sweep_clock_advance(struct sweep_clock *clock, uint64_t earliest_ns)
{
    uint64_t next = MAX(clock->index + 1, period_at(clock, earliest_ns));
    clock->stride = next - clock->index;
    clock->index = next;
    draw_due_time(clock);
}

uint64_t sweep_clock_skip_gap(struct sweep_clock *clock, uint64_t now_ns)
{
    if (now_ns - MIN(now_ns, clock->due_ns) < BACKEND_MIN_GAP_NS)
        return 0;
    uint64_t periods = (now_ns - clock->due_ns) / clock->period_ns;
    clock->start_ns += periods * clock->period_ns;
    clock->due_ns += periods * clock->period_ns;
    return periods;
}

bool sweep_clock_wind_up(struct sweep_clock *clock, uint64_t stop_ns)
{
    uint64_t swept_count = clock->index + 1 - clock->stride, whole_count = period_at(clock, stop_ns);
    if (whole_count <= swept_count)
        return false;
    clock->index = whole_count - 1;
    clock->stride = whole_count - swept_count;
    return true;
}

uint32_t sweep_capture_weight(const struct sweep_clock *clock)
{
    uint32_t weight = sweep_weight(clock);
    return clock->stride * clock->period_ns > MAX_CAPTURE_STRIDE_NS ? MIN(weight, clock->samples_per_period) : weight;
}
