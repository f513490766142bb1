#include <criterion/criterion.h>

#include "base/clock.h"
#include "sampler/pipeline/locks/long_holds.h"

Test(long_holds, are_sighted_evenly_however_long_they_last)
{
    const pid_t holder = 7;
    for (uint64_t length_ms = 500; length_ms < 100000; length_ms = length_ms * 3 / 2) {
        struct known_lock lock = {.open_holder = holder};
        for (uint64_t ms = 1; ms <= length_ms; ms++)
            long_holds_add_sighting(&lock, (struct sighting){.ts_ns = ms * NS_PER_MS, .tid = holder});
        size_t late = ARRAY_SUM(size_t, sighting, &lock.sightings, sighting->ts_ns > length_ms * NS_PER_MS * 4 / 5);
        cr_assert_lt(3 * late, lock.sightings.count, "the last fifth has %zu of %zu", late, lock.sightings.count);
        free(lock.sightings.items);
    }
}
