#include "support/go.h"

#include <string.h>
#include <unistd.h>

#include "support/command.h"
#include "support/scratch.h"

static const char *go = "go";

void go_select_newest(void)
{
    go = getenv("PERFSPY_NEWEST_GO");
    if (!go || access(go, X_OK) != 0)
        cr_skip_test("$PERFSPY_NEWEST_GO does not name a go command");
}

const char *go_build_with(const char *file_name, const char *const *flags)
{
    if (!strchr(go, '/'))
        require_program(go);
    const char *path = scratch_path(scratch_format("%.*s", (int)strcspn(file_name, "."), file_name));
    const char *cache = "GOCACHE=" BUILD_DIR "/go-cache";
    const char *const *build =
        ARGV("env", cache, "CGO_ENABLED=1", "CC=gcc", "GOTOOLCHAIN=local", go, "build", "-o", path);
    command_run(command_join(command_join(build, flags), ARGV(workload_source(file_name))));
    return path;
}
