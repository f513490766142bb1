#include "sampler/kernel_clock.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"

/* A process cannot change its own time namespace once it has threads, so ours is read once. */
static pthread_once_t own_offset_once = PTHREAD_ONCE_INIT;
static int64_t own_offset_ns;

static bool read_offset(pid_t pid, int64_t *offset_ns)
{
    AUTO_FREE char *text = file_read(NULL, "/proc/%d/timens_offsets", pid);
    int64_t seconds, ns;
    if (!text || sscanf(text, "monotonic %" SCNd64 " %" SCNd64, &seconds, &ns) != 2)
        return false;
    *offset_ns = seconds * (int64_t)NS_PER_S + ns;
    return true;
}

static void read_own_offset(void)
{
    read_offset(getpid(), &own_offset_ns);
}

uint64_t kernel_clock_to_ours(uint64_t kernel_ns)
{
    pthread_once(&own_offset_once, read_own_offset);
    return kernel_ns + (uint64_t)own_offset_ns;
}

int64_t kernel_clock_offset_of(pid_t pid)
{
    pthread_once(&own_offset_once, read_own_offset);
    int64_t offset_ns;
    return read_offset(pid, &offset_ns) ? offset_ns - own_offset_ns : 0;
}
