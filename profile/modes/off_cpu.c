/* Threads are sampled while they do not run. */
#include "profile/mode.h"

const struct mode_traits off_cpu_mode = {
    .name = "off-cpu",
    .quantity = "off-CPU time",
    .title = "Off-CPU",
    .pprof_type = "off_cpu",
    .weight_noun = "samples",
    .trigger = TRIGGER_SWEEP,
    .default_rate_hz = 100,
    .has_off_cpu = true,
};
