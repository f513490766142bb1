/* A fixed amount of work in five functions, for the CI gate. It takes the number of rounds, and then the percentage of
 * its usual work that `encode` is to do. `lookup` waits for memory, so it is the one that neighbours disturb; `order`
 * and `format` spend their time in the C++ and C libraries. */
#include "../workload.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace
{
volatile uint64_t carried = 88172645463325252;
}

extern "C" FRAME void parse(long steps)
{
    uint64_t bits = carried | 1;
    while (steps--) {
        bits ^= bits >> 12;
        bits ^= bits << 25;
        bits ^= bits >> 27;
    }
    carried = bits;
}

extern "C" FRAME void encode(long steps)
{
    uint64_t bits = carried;
    while (steps--)
        bits = (bits >> 31) ^ (bits * 0x9e3779b97f4a7c15 + 11);
    carried = bits;
}

extern "C" FRAME void lookup(const std::vector<uint64_t> &slots, long steps)
{
    uint64_t key = carried;
    while (steps--)
        key = key * 0xd1342543de82ef95 + slots[(key >> 40) & (slots.size() - 1)] + 1;
    carried = key;
}

extern "C" FRAME void order()
{
    std::array<uint32_t, 1000> keys;
    uint64_t bits = carried;
    for (uint32_t &key : keys)
        key = (bits = bits * 0xd1342543de82ef95 + 1) >> 36;
    std::sort(keys.begin(), keys.end());
    carried = bits + keys[keys.size() / 2];
}

extern "C" FRAME void format(int lines)
{
    std::array<char, 80> text;
    while (lines--)
        carried = carried + (uint64_t)snprintf(text.data(), text.size(), "%f %lu", lines / 7.0, carried);
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], nullptr, 10) : 1200;
    long encode_pct = argc > 2 ? strtol(argv[2], nullptr, 10) : 100;
    const std::vector<uint64_t> slots(1 << 20);
    while (rounds--) {
        parse(50000);
        encode(500 * encode_pct);
        lookup(slots, 1200);
        order();
        format(100);
    }
    return 0;
}
