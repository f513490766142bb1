/* The views of a log of the heap, against a count of the blocks themselves. */
#include <criterion/criterion.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "profile/edit/cut.h"
#include "profile/edit/filter.h"
#include "profile/edit/heap.h"
#include "profile/edit/window.h"
#include "support/sketch/sketch.h"

enum {
    BLOCK_COUNT = 300,
    LENGTH_MS = 10000,
    SEGMENT_MS = 500
};

struct block {
    uint64_t born_ms, freed_ms;
    double bytes;
    bool is_odd;
};

static uint64_t at_ms(uint64_t ms)
{
    return SKETCH_START_NS + ms * NS_PER_MS;
}

static void draw_blocks(uint64_t seed, struct block *blocks)
{
    for (int i = 0; i < BLOCK_COUNT; i++) {
        blocks[i] = (struct block){1 + random_next(&seed) % (LENGTH_MS - 1), .is_odd = i % 2};
        blocks[i].freed_ms = blocks[i].born_ms + 1 + random_next(&seed) % (LENGTH_MS / 2);
        blocks[i].bytes = (double)(1 + random_next(&seed) % 1000);
    }
}

/* Frees come before the allocations of the same millisecond. */
static void log_changes(struct profile *profile, const struct block *blocks, uint64_t from_ms, uint64_t to_ms)
{
    const uint32_t stacks[] = {sketch_stack(profile, "main|even"), sketch_stack(profile, "main|odd")};
    for (uint64_t turn = 2 * from_ms; turn < 2 * to_ms; turn++)
        for (const struct block *block = blocks; block < blocks + BLOCK_COUNT; block++)
            if (turn == 2 * block->freed_ms || turn == 2 * block->born_ms + 1)
                heap_log_add(&profile->heap,
                             (struct heap_change){at_ms(turn / 2), at_ms(block->born_ms), block->bytes, 1, 0,
                                                  stacks[block->is_odd], turn % 2 ? HEAP_ALLOCATED : HEAP_FREED},
                             profile->has_timeline);
}

static double live_bytes(const struct block *blocks, uint64_t from_ms, uint64_t to_ms, bool is_only_odd)
{
    double bytes = 0;
    for (const struct block *block = blocks; block < blocks + BLOCK_COUNT; block++)
        if (block->born_ms >= from_ms && block->born_ms < to_ms && block->freed_ms >= to_ms &&
            block->is_odd >= is_only_odd)
            bytes += block->bytes;
    return bytes;
}

static void init_heap(struct profile *profile, enum mode mode)
{
    sketch_init(profile);
    profile->mode = mode;
}

Test(heap, a_range_has_what_was_allocated_in_it_and_live_at_its_end)
{
    for (uint64_t seed = 1; seed <= 10; seed++) {
        struct block blocks[BLOCK_COUNT];
        draw_blocks(seed, blocks);
        CLEANUP(profile_deinit) struct profile profile;
        init_heap(&profile, MODE_HEAP);
        log_changes(&profile, blocks, 0, LENGTH_MS);
        heap_make_samples(&profile);
        cr_assert_eq(profile_total_weight(&profile), live_bytes(blocks, 0, LENGTH_MS, false));
        uint64_t from_ms = 300 * seed, to_ms = from_ms + 500 * seed;
        const char *odd = "odd";
        struct filter filter = {from_ms * NS_PER_MS, to_ms * NS_PER_MS, .focus = {&odd, 1}};
        cr_assert_null(filter_apply(&filter, &profile));
        cr_assert_eq(profile_total_weight(&profile), live_bytes(blocks, from_ms, to_ms, true));
    }
}

Test(heap, the_peak_is_the_most_that_was_ever_live)
{
    struct block blocks[BLOCK_COUNT];
    draw_blocks(1, blocks);
    CLEANUP(profile_deinit) struct profile profile;
    init_heap(&profile, MODE_HEAP_PEAK);
    log_changes(&profile, blocks, 0, LENGTH_MS);
    heap_make_samples(&profile);
    double most = 0;
    for (uint64_t ms = 1; ms <= LENGTH_MS; ms++)
        most = most > live_bytes(blocks, 0, ms, false) ? most : live_bytes(blocks, 0, ms, false);
    cr_assert_eq(profile_total_weight(&profile), most);
}

Test(heap, a_window_has_all_that_is_live_and_does_not_add_its_segments_up)
{
    struct block blocks[BLOCK_COUNT];
    draw_blocks(2, blocks);
    CLEANUP(profile_deinit) struct profile profile, totals;
    init_heap(&profile, MODE_HEAP);
    struct window *window = window_new(2000 * NS_PER_MS, SIZE_MAX);
    for (uint64_t ms = 0; ms < LENGTH_MS; ms += SEGMENT_MS) {
        log_changes(&profile, blocks, ms, ms + SEGMENT_MS);
        struct profile segment;
        profile_cut(&profile, &(struct cut){.start_ns = at_ms(ms), .end_ns = at_ms(ms + SEGMENT_MS)}, &segment);
        window_add(window, &segment);
    }
    for (int wants_timeline = 0; wants_timeline < 2; wants_timeline++) {
        CLEANUP(profile_deinit) struct profile sum;
        window_extract(window, at_ms(8250), at_ms(9750), wants_timeline, &sum);
        cr_assert_eq(profile_total_weight(&sum), live_bytes(blocks, 0, 9750, false));
    }
    window_extract_heap(window, &totals);
    window_free(window);
    double allocated = 0;
    for (int i = 0; i < BLOCK_COUNT; i++)
        allocated += blocks[i].bytes;
    cr_assert_eq(totals.heap.live_bytes, live_bytes(blocks, 0, LENGTH_MS, false));
    cr_assert_eq(totals.heap.allocated_bytes, allocated);
}
