/* Threads are sampled while they run. */
#include "profile/mode.h"

const struct mode_traits cpu_mode = {
    .name = "cpu",
    .quantity = "CPU time",
    .title = "CPU",
    .pprof_type = "cpu",
    .weight_noun = "samples",
    .trigger = TRIGGER_CPU_TIMER,
    .default_rate_hz = 100,
    .has_running = true,
};
