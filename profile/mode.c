#include "profile/mode.h"

#include <stddef.h>

extern const struct mode_traits cpu_mode, wall_mode, off_cpu_mode, memory_mode, heap_mode, heap_peak_mode,
    heap_allocated_mode;

static const struct mode_traits *const modes[MODE_COUNT] = {
    [MODE_CPU] = &cpu_mode,
    [MODE_WALL] = &wall_mode,
    [MODE_OFF_CPU] = &off_cpu_mode,
    [MODE_MEMORY] = &memory_mode,
    [MODE_HEAP] = &heap_mode,
    [MODE_HEAP_PEAK] = &heap_peak_mode,
    [MODE_HEAP_ALLOCATED] = &heap_allocated_mode,
};

const struct mode_traits *mode_traits(enum mode mode)
{
    return modes[mode];
}

const char *mode_name(enum mode mode)
{
    return mode < MODE_COUNT ? modes[mode]->name : NULL;
}
