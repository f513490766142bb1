/* The file of --config. */
#include "base/memory.h"
#include "cmd/session/trace_config.h"
#include "fuzz/targets/target.h"

static bool run(const uint8_t *data, size_t size)
{
    CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_new(data, size);
    CLEANUP(trace_config_deinit) struct trace_config config;
    struct trace_settings trace = {.config_path = file.path};
    bool is_read = fuzz_succeeded(trace_config_apply(&trace, &config));
    AUTO_FREE const char **patterns = trace.patterns.items;
    if (!is_read)
        return false;
    ARRAY_EACH(pattern, &trace.patterns) {
        FUZZ_REQUIRE(**pattern);
    }
    FUZZ_REQUIRE(!config.trace_path || config.trace_format);
    return true;
}

static void make_seeds(fuzz_seeds *seeds)
{
    static const char text[] = "{\"trace_qt_events\": true, \"trace_file_on_start\": \"a.json\", "
                               "\"trace_callables\": [\"b\"], \"callable_lists\": {\"b\": [\"c.d\", \"E::*\"]}}";
    fuzz_add_text(seeds, text);
    fuzz_bytes wide = {0};
    fuzz_append(&wide, "\xff\xfe", 2);
    for (const char *next = text; *next; next++)
        fuzz_append(&wide, (char[]){*next, 0}, 2);
    ARRAY_PUSH(seeds, wide);
}

const struct fuzz_target config_target = {"config", run, make_seeds};
