/* Runs the target that PERFSPY_FUZZ_TARGET names, having put its seeds in the folder that is the last argument. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "fuzz/targets/target.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct fuzz_target *target;

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer sets the signature.
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    target = fuzz_target_find(getenv("PERFSPY_FUZZ_TARGET") ?: "");
    FUZZ_REQUIRE(target);
    CLEANUP(fuzz_seeds_deinit) fuzz_seeds seeds = {0};
    target->make_seeds(&seeds);
    for (size_t i = 0; i < seeds.count; i++) {
        AUTO_FREE char *path = must_format("%s/seed-%zu", (*argv)[*argc - 1], i);
        FILE *file = fopen(path, "we");
        if (!file)
            break; /* It was given one input to run. */
        fwrite(seeds.items[i].items, 1, seeds.items[i].count, file);
        fclose(file);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target->run(data, size);
    return 0;
}
