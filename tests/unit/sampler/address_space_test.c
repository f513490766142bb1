#include <criterion/criterion.h>

#include "base/hash.h"
#include "symbolize/address_space.h"

Test(address_space, gives_each_address_the_last_mapping_that_covered_it)
{
    enum {
        SIZE = 200
    };
    uint64_t seed = 1, expected[SIZE] = {0};
    struct address_space space = {0};
    for (uint64_t serial = 1; serial <= 500; serial++) {
        uint64_t start = random_next(&seed) % (SIZE - 20), end = start + random_next(&seed) % 20;
        address_space_map(&space, &(struct mapping){.start = start, .end = end, .load_bias = serial});
        size_t wrong = 0;
        for (uint64_t address = 0; address < SIZE; address++) {
            if (address >= start && address < end)
                expected[address] = serial;
            const struct mapping *found = address_space_find(&space, address);
            wrong += (found ? found->load_bias : 0) != expected[address];
        }
        cr_assert_eq(wrong, 0);
    }
    address_space_deinit(&space);
}
