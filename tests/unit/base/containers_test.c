#include <criterion/criterion.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/interner.h"
#include "base/map.h"
#include "base/memory.h"

#define KEYS 300

Test(map, agrees_with_a_plain_table_through_random_puts_and_removals)
{
    CLEANUP(map_deinit) struct map map = {0};
    uint64_t table[KEYS] = {0}, state = 1;
    size_t mismatches = 0;
    for (uint64_t step = 1; step <= 20000; step++) {
        uint64_t key = random_next(&state) % KEYS, probe = random_next(&state) % KEYS;
        table[key] = random_next(&state) % 2 ? step : 0;
        if (table[key])
            map_put(&map, key, step);
        else
            map_remove(&map, key);
        mismatches += map_get(&map, probe) != table[probe];
    }
    cr_assert_eq(mismatches, 0);

    size_t visited = 0;
    MAP_EACH(entry, &map) {
        cr_assert_eq(entry->value, TAKE_VALUE(table[entry->key], 0));
        visited++;
    }
    cr_assert_eq(visited, map.count);
    cr_assert_arr_eq(table, (uint64_t[KEYS]){0}, sizeof table);
}

Test(interner, numbers_distinct_bytes_in_order_and_never_moves_them)
{
    static const char zeros[2000];
    CLEANUP(interner_deinit) struct interner interner = {0};
    const void *addresses[sizeof zeros];
    for (uint32_t size = 0; size < sizeof zeros; size++) {
        cr_assert_eq(interner_add(&interner, zeros, size), size);
        addresses[size] = interner_get(&interner, size);
    }
    for (uint32_t size = 0, id; size < sizeof zeros; size++) {
        cr_assert(interner_find(&interner, zeros, size, &id) && id == size);
        cr_assert(interner_add(&interner, zeros, size) == size && interner_get(&interner, size) == addresses[size]);
        cr_assert_eq((uintptr_t)addresses[size] % 8, 0);
    }
    cr_assert_not(interner_find(&interner, "absent", 6, &(uint32_t){0}));
}

Test(interner, keeps_a_very_long_text_whole)
{
    CLEANUP(interner_deinit) struct interner interner = {0};
    AUTO_FREE char *text = must_format("%01000000d", 7);
    cr_assert_str_eq((const char *)interner_get(&interner, interner_add_text(&interner, text)), text);
}

Test(array, floor_finds_what_a_scan_finds)
{
    ARRAY(uint64_t) keys = {0};
    cr_assert_null(ARRAY_FLOOR(&keys, 5));
    uint64_t state = 2;
    for (int i = 0; i < 100; i++)
        ARRAY_PUSH(&keys, 10 + random_next(&state) % 200);
    ARRAY_SORT(&keys, array_compare_keys);
    for (uint64_t wanted = 0; wanted < 220; wanted++) {
        const uint64_t *expected = NULL;
        ARRAY_EACH(key, &keys) {
            if (*key <= wanted)
                expected = key;
        }
        cr_assert_eq(ARRAY_FLOOR(&keys, wanted), expected);
    }
    free(keys.items);
}

Test(array, is_searched_summed_and_sifted_in_order)
{
    ARRAY(int) numbers = {0};
    cr_assert(!ARRAY_HAS(&numbers, 0));
    const int first[] = {1, 2, 3, 4, 5};
    ARRAY_EXTEND(&numbers, first, COUNT_OF(first));
    const int *even = ARRAY_FIND(number, &numbers, *number % 2 == 0);
    cr_assert(even == &numbers.items[1]);
    int sum = ARRAY_SUM(int, number, &numbers, *number), dropped = 0;
    cr_assert_eq(sum, 15);

    ARRAY_SIFT(number, &numbers, *number % 2, dropped += *number);
    cr_assert(dropped == 6 && numbers.count == 3);
    cr_assert_arr_eq(numbers.items, ((int[]){1, 3, 5}), 3 * sizeof(int));
    ARRAY_FREE(number, &numbers, dropped += *number);
    cr_assert(dropped == 15 && !numbers.items && !numbers.count && !numbers.capacity);
}

static void count_release(int *releases)
{
    ++*releases;
}

Test(map, releases_each_dropped_pointer_once)
{
    struct map map = {0};
    int releases[KEYS] = {0};
    for (uint64_t key = 0; key < KEYS; key++)
        map_put_pointer(&map, key, &releases[key]);
    MAP_KEEP(entry, &map, entry->key % 3 == 0, count_release);
    for (uint64_t key = 0; key < KEYS; key++)
        cr_assert(key % 3 ? releases[key] == 1 && !map_get(&map, key) : !releases[key] && map_get(&map, key));
    MAP_FREE(&map, count_release);
    for (uint64_t key = 0; key < KEYS; key++)
        cr_assert_eq(releases[key], 1);
    cr_assert_eq(map.count, 0);
}

Test(map, makes_an_item_only_for_a_new_key)
{
    CLEANUP(map_deinit) struct map places = {0}, seen = {0};
    AUTO_FREE ARRAY(uint64_t) items = {0};
    uint64_t made = 0;
    for (uint64_t step = 0; step < 2ULL * KEYS; step++) {
        uint64_t key = step % KEYS;
        const uint64_t *item = MAP_ITEM(&places, key, &items, made++);
        cr_assert(item && *item == key);
        cr_assert_eq(map_add(&seen, key), step < KEYS);
    }
    cr_assert(made == KEYS && items.count == KEYS);
}
