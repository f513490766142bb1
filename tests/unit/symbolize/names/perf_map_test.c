#include <criterion/criterion.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/memory.h"
#include "binary.h"
#include "support/process.h"
#include "support/scratch.h"
#include "symbolize/jit/perf_map.h"

#define MAP_PATH "tmp/perf-7.map"

struct perf_map;

static struct perf_map *open_map(void)
{
    shell("mkdir -p tmp");
    AUTO_CLOSE int root_fd = file_open(O_PATH, "%s", scratch_path(""));
    return perf_map_namer.open(&(struct process_files){root_fd, 7, getuid()});
}

static void append(struct perf_map *map, const char *text)
{
    AUTO_CLOSE int fd = open(scratch_path(MAP_PATH), O_WRONLY | O_CREAT | O_APPEND, 0600);
    cr_assert_eq(write(fd, text, strlen(text)), (ssize_t)strlen(text));
    perf_map_namer.refresh(map);
}

static const char *name_at(struct perf_map *map, uint64_t runtime_address)
{
    return perf_map_namer.find(map, runtime_address, 0) ?: "?";
}

Test(perf_map, reads_each_runtimes_dialect_and_skips_nonsense)
{
    struct perf_map *map = open_map();
    perf_map_namer.refresh(map);
    append(map, "1000 10 JS:*fib /srv/my app.js:1:13\n"
                "0x0000000000002000 0x0000000000000010 int Shop.total(int, long)\r\n"
                "\nnonsense\n4000 10\n4000 -1 negative\n4000 0 empty\nffffffffffffffff 10 wraps\n"
                "3000 b py::main:/srv/app.py\n");
    cr_assert_str_eq(name_at(map, 0x100f), "JS:*fib /srv/my app.js:1:13");
    cr_assert_str_eq(name_at(map, 0x1010), "?");
    cr_assert_str_eq(name_at(map, 0x2000), "int Shop.total(int, long)");
    cr_assert_str_eq(name_at(map, 0x3000), "py::main:/srv/app.py");
    cr_assert_str_eq(name_at(map, 0x4000), "?");
    perf_map_namer.close(map);
}

Test(perf_map, waits_for_the_end_of_a_line)
{
    struct perf_map *map = open_map();
    append(map, "1000 10 ha");
    cr_assert_str_eq(name_at(map, 0x1000), "?");
    append(map, "lves\n");
    cr_assert_str_eq(name_at(map, 0x1000), "halves");
    perf_map_namer.close(map);
}

Test(perf_map, the_latest_line_that_covers_an_address_wins)
{
    struct perf_map *map = open_map();
    uint64_t seed = 1, starts[400], sizes[COUNT_OF(starts)];
    for (size_t count = 0; count < COUNT_OF(starts); count++) {
        starts[count] = random_next(&seed) % (1 << 20);
        sizes[count] = 1 + random_next(&seed) % (UINT64_C(1) << count % 19);
        append(map, scratch_format("%lx %lx %zu\n", starts[count], sizes[count], count + 1));
        for (int probe = 0; probe < 8; probe++) {
            size_t near = random_next(&seed) % (count + 1), latest = count + 1;
            uint64_t address = starts[near] + (probe & 1 ? sizes[near] : 0) - (probe & 2 ? 1 : 0);
            while (latest && address - starts[latest - 1] >= sizes[latest - 1])
                latest--;
            cr_assert_eq(strtoul(name_at(map, address), NULL, 10), latest);
        }
    }
    perf_map_namer.close(map);
}

Test(perf_map, follows_a_file_that_is_rewritten_or_replaced)
{
    struct perf_map *map = open_map();
    append(map, "1000 10 first\n");
    const char *first = name_at(map, 0x1000);
    scratch_write(MAP_PATH, "2000 10 second, and longer\n");
    perf_map_namer.refresh(map);
    cr_assert_str_eq(name_at(map, 0x1000), "?");
    cr_assert_str_eq(name_at(map, 0x2000), "second, and longer");
    shell("rm " MAP_PATH);
    append(map, "2000 10 third\n");
    cr_assert_str_eq(name_at(map, 0x2000), "third");
    cr_assert_str_eq(first, "first");
    perf_map_namer.close(map);
}

Test(perf_map, reads_only_the_end_of_a_huge_file, .timeout = 60)
{
    struct perf_map *map = open_map();
    shell("truncate -s 1T " MAP_PATH);
    append(map, "\n1000 10 last\n");
    cr_assert_str_eq(name_at(map, 0x1000), "last");
    perf_map_namer.close(map);
}

Test(perf_map, ignores_another_users_file)
{
    require_root("to give a file away");
    struct perf_map *map = open_map();
    shell("echo 1000 10 planted > " MAP_PATH "; chown 4242 " MAP_PATH);
    perf_map_namer.refresh(map);
    cr_assert_str_eq(name_at(map, 0x1000), "?");
    perf_map_namer.close(map);
}
