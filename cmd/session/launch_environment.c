#include "cmd/session/launch_environment.h"

#include <ftw.h>
#include <stdio.h>

#include "base/memory.h"
#include "cmd/runtimes/python/python_launch.h"
#include "perfspy/wire.h"

#define MAX_FOLDER_DEPTH 8

struct error *launch_environment_init(struct launch_environment *environment, const char *sdk_address,
                                      const struct trace_settings *trace, char *const *command)
{
    ARRAY_PUSH(&environment->variables, must_format(PERFSPY_WIRE_ADDRESS_VARIABLE "=%s", sdk_address));
    TRY(python_prepare_launch(environment, trace, command));
    ARRAY_PUSH(&environment->variables, NULL);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void launch_environment_deinit(struct launch_environment *environment)
{
    /* The command may have added files of its own, such as caches. */
    if (environment->folder)
        nftw(environment->folder, remove_entry, MAX_FOLDER_DEPTH, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    free(environment->folder);
    ARRAY_FREE(variable, &environment->variables, free(*variable));
    *environment = (struct launch_environment){0};
}
