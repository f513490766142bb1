/* Runs what the fuzzers start from, and each input in inputs/TARGET/, all of which once crashed, hung or leaked. */
#include <criterion/criterion.h>
#include <glob.h>

#include "base/files.h"
#include "base/memory.h"
#include "fuzz/targets/target.h"
#include "support/scratch.h"

static void replay(const struct fuzz_target *target)
{
    CLEANUP(fuzz_seeds_deinit) fuzz_seeds seeds = {0};
    target->make_seeds(&seeds);
    cr_assert_gt(seeds.count, 0);
    ARRAY_EACH(seed, &seeds) {
        cr_expect(target->run(seed->items, seed->count), "seed %td is not understood", seed - seeds.items);
    }
    cr_expect_not(target->run((const uint8_t *)"\1\2\3", 3));

    glob_t found;
    glob(scratch_format(SOURCE_DIR "/tests/fuzz/inputs/%s/*", target->name), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        size_t size;
        AUTO_FREE char *data = file_read(&size, "%s", found.gl_pathv[i]);
        cr_assert(data);
        target->run((const uint8_t *)data, size);
    }
    globfree(&found);
}

#define REPLAY(name) \
    Test(fuzzing, name##_survives_its_seeds_and_its_findings, .timeout = 60) \
    { \
        replay(&name##_target); \
    }

REPLAY(imports)
REPLAY(snapshot)
REPLAY(config)
REPLAY(lock_path)
REPLAY(python_memory)
REPLAY(span_buffer)
REPLAY(binary)
