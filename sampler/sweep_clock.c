#include "sampler/sweep_clock.h"

#include "base/clock.h"
#include "base/hash.h"

static void draw_due_time(struct sweep_clock *clock)
{
    double periods = (double)(clock->index - clock->first_index) + random_between(&clock->random, 0, 1);
    clock->due_ns = clock->start_ns + (uint64_t)(periods * (double)clock->period_ns);
}

void sweep_clock_start(struct sweep_clock *clock, uint32_t rate_hz, uint32_t periods_per_sweep)
{
    clock->random = clock->start_ns = clock_now_ns();
    clock->periods_per_sweep = periods_per_sweep;
    clock->period_ns = NS_PER_S * periods_per_sweep / rate_hz;
    clock->first_index = clock->index += 2;
    draw_due_time(clock);
}

uint64_t sweep_clock_last_past(const struct sweep_clock *clock)
{
    return clock->first_index + (clock_now_ns() - clock->start_ns) / clock->period_ns - 1;
}

uint64_t sweep_clock_advance(struct sweep_clock *clock, uint64_t earliest_ns)
{
    uint64_t next = clock->index + 1;
    uint64_t current = clock->first_index + (earliest_ns - clock->start_ns) / clock->period_ns;
    clock->index = current > next ? current : next;
    draw_due_time(clock);
    return clock->index - next;
}
