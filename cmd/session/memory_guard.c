#include "cmd/session/memory_guard.h"

#include <jansson.h>
#include <malloc.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/memory_room.h"
#include "cmd/command.h"

#define MB ((size_t)1 << 20)
#define DEFAULT_MAX_BYTES (1024 * MB)
#define MAX_RESERVE_BYTES (64 * MB)
#define SMALL_PROFILE_BYTES (4 * MB) /* Ending the recording of so small a profile would free nothing. */
#define WRITING_FACTOR 2             /* Writers take up to this many times a profile's size. */

#define HINT_SMALLER "A lower --rate or a --thread lasts longer. SVG, folded and pprof outputs alone keep no timeline."

/* Allocation fails on any thread, with no context to keep these in. */
static _Atomic(void *) reserve;
static size_t reserve_size;
static atomic_bool has_run_out;

static struct error *store_size(const char *value, void *field)
{
    if (strcmp(value, "unlimited") == 0) {
        *(size_t *)field = SIZE_MAX;
        return NULL;
    }
    static const char *const units[][3] = {{"M", "MB", "MiB"}, {"G", "GB", "GiB"}};
    char *unit;
    double number = strtod(value, &unit), bytes = 0;
    for (size_t power = 0; power < COUNT_OF(units); power++) {
        for (size_t i = 0; i < COUNT_OF(units[power]); i++)
            bytes = strcasecmp(unit, units[power][i]) == 0 ? number * (double)(MB << 10 * power) : bytes;
    }
    if (!(bytes >= (double)MB && bytes < 0x1p62))
        return error_usage("expected a size from 1M up, such as 500M or 4G, or unlimited, not '%s'", value);
    *(size_t *)field = (size_t)bytes;
    return NULL;
}

#define SETTINGS struct sampling_settings
const struct option_spec memory_options[] = {
    {.heading = "Limits"},
    {"max-memory", 0, "end the recording when its timeline takes this much (default: 1G)",
     VALUE("SIZE", store_size, max_memory_bytes)},
    {0},
};

void memory_guard_release(void)
{
    void *memory = atomic_exchange(&reserve, NULL);
    if (memory)
        munmap(memory, reserve_size);
}

static void on_exhaustion(bool is_final)
{
    static const char message[] = "perfspy: out of memory\n"
                                  "  Raise the limit (ulimit -v or -d), or work on a shorter or smaller profile.\n";
    has_run_out = true;
    memory_guard_release();
    if (!is_final)
        return;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(STATUS_FAILED);
}

void memory_guard_install(void)
{
    memory_set_exhaustion_handler(on_exhaustion);
    /* Otherwise jansson leaves out the value that it has no memory for. */
    json_set_alloc_funcs(must_alloc, free);
    /* glibc would take 64 MB of address space for each thread's arena. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1);
}

void memory_guard_init(struct memory_guard *guard, size_t max_bytes)
{
    *guard = (struct memory_guard){.max_bytes = max_bytes ?: DEFAULT_MAX_BYTES};
    has_run_out = false;
    /* The reserve is never touched, so it counts only against the limits at which allocation fails. */
    reserve_size = MIN(memory_room_find().bytes / 4, MAX_RESERVE_BYTES);
    void *memory = mmap(NULL, reserve_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    reserve = memory == MAP_FAILED ? NULL : memory;
}

struct error *memory_guard_check(struct memory_guard *guard, const struct profile *profile)
{
    size_t size = profile_size(profile);
    if (profile->has_timeline && size >= guard->max_bytes)
        return error_hint(error_new("its timeline reached %zu MB, which is the limit", guard->max_bytes / MB),
                          "Raise --max-memory. " HINT_SMALLER);
    uint64_t now_ns = clock_now_ns();
    bool is_due = size >= guard->checked_bytes + MB || now_ns - guard->checked_ns >= NS_PER_S;
    if (!has_run_out && !is_due)
        return NULL;
    /* Queued events may make the profile grow by as much again before the recording stops. */
    size_t growth = size - MIN(guard->checked_bytes, size);
    guard->checked_bytes = size;
    guard->checked_ns = now_ns;
    if (!has_run_out && size < SMALL_PROFILE_BYTES)
        return NULL;
    struct memory_room room = memory_room_find();
    if (!has_run_out && room.bytes >= growth + WRITING_FACTOR * (size + growth))
        return NULL;
    return error_hint(error_new("perfspy came close to %s", room.limit), "Give it more memory. " HINT_SMALLER);
}
