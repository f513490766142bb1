#include "render/flamegraph/flamegraph.h"
#include "base/memory.h"
#include "render/report/check/check_report.h"
#include "render/snapshot/snapshot_reader.h"
#include "render/writers.h"

void check_write_flamegraph(const struct check_result *result, FILE *stream)
{
    if (result->before) {
        diff_flamegraph_write(&result->before->stacks, &result->after->stacks,
                              1 + result->comparison->machine_pct / 100, &result->options, stream);
        return;
    }
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, false);
    snapshot_as_profile(result->after, &profile);
    flamegraph_write_merged(&profile, &result->options, stream);
}
