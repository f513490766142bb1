/* Runs what the fuzzers start from, and each input in inputs/TARGET/, all of which once crashed, hung or leaked. */
#include <criterion/criterion.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "fuzz/targets/target.h"
#include "support/scratch.h"

static void run_seeds(const struct fuzz_target *target)
{
    CLEANUP(fuzz_seeds_deinit) fuzz_seeds seeds = {0};
    target->make_seeds(&seeds);
    cr_assert_gt(seeds.count, 0);
    ARRAY_EACH(seed, &seeds) {
        cr_expect(target->run(seed->items, seed->count), "seed %td is not understood", seed - seeds.items);
    }
    cr_expect_not(target->run((const uint8_t *)"\1\2\3", 3));
}

#define SEEDS(name) \
    Test(fuzzing, name##_understands_its_seeds_and_refuses_junk, .timeout = 60) \
    { \
        run_seeds(&name##_target); \
    }

SEEDS(imports)
SEEDS(snapshot)
SEEDS(config)
SEEDS(lock_path)
SEEDS(python_memory)
SEEDS(span_buffer)
SEEDS(heap_records)
SEEDS(binary)
SEEDS(python_heap)

Test(fuzzing, go_table_understands_its_seeds_and_refuses_junk, .timeout = 60)
{
    if (access(FUZZ_GO_PROGRAM, R_OK) != 0)
        cr_skip_test(FUZZ_GO_PROGRAM " is not installed");
    run_seeds(&go_table_target);
}

Test(fuzzing, every_finding_is_survived, .timeout = 60)
{
    const char *inputs = SOURCE_DIR "/tests/fuzz/inputs/";
    glob_t found;
    cr_assert_eq(glob(scratch_format("%s*/*", inputs), GLOB_ERR, NULL, &found), 0, "%s has nothing to replay", inputs);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i], *folder = path + strlen(inputs);
        const struct fuzz_target *target = fuzz_target_find(scratch_format("%.*s", (int)strcspn(folder, "/"), folder));
        cr_assert(target, "%s is in no target's folder", path);
        size_t size;
        AUTO_FREE char *data = file_read(&size, "%s", path);
        cr_assert(data && size > 0, "%s is empty or cannot be read", path);
        target->run((const uint8_t *)data, size);
    }
    globfree(&found);
}
