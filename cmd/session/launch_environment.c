#include "cmd/session/launch_environment.h"

#include <fts.h>
#include <stdio.h>

#include "base/memory.h"
#include "cmd/runtimes/python/python_launch.h"
#include "cmd/session/heap_library.h"
#include "perfspy/wire.h"
#include "preload/wire.h"

/* It comes first, to stand in front of an allocator that is preloaded too. It replaces any earlier copy of itself. */
static struct error *preload_heap_library(struct launch_environment *environment, const char *invitation)
{
    AUTO_FREE char *library = NULL;
    TRY(heap_library_unpack(&library));
    char *variable = must_format("LD_PRELOAD=%s", library);
    AUTO_FREE char *others = must_strdup(getenv("LD_PRELOAD") ?: "");
    for (char *rest, *other = strtok_r(others, ": ", &rest); other; other = strtok_r(NULL, ": ", &rest))
        if (!strstr(other, HEAP_LIBRARY_NAME))
            must_append(&variable, ":%s", other);
    ARRAY_PUSH(&environment->variables, variable);
    ARRAY_PUSH(&environment->variables, must_format(HEAP_INVITATION_VARIABLE "=%s", invitation));
    return NULL;
}

struct error *launch_environment_init(struct launch_environment *environment, const char *sdk_address,
                                      const char *heap_invitation, const struct trace_settings *trace,
                                      char *const *command)
{
    if (heap_invitation)
        TRY(preload_heap_library(environment, heap_invitation));
    if (sdk_address) {
        ARRAY_PUSH(&environment->variables, must_format(PERFSPY_WIRE_ADDRESS_VARIABLE "=%s", sdk_address));
        TRY(python_prepare_launch(environment, trace, command));
    }
    ARRAY_PUSH(&environment->variables, NULL);
    return NULL;
}

/* nftw() would take the files for other mounts on overlayfs, as in a container, where their device is not their
 * folder's. */
static void remove_tree(char *folder)
{
    FTS *tree = fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR, NULL);
    if (!tree)
        return;
    for (const FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info != FTS_D)
            remove(entry->fts_path);
    fts_close(tree);
}

void launch_environment_deinit(struct launch_environment *environment)
{
    /* The command may have added files of its own, such as caches. */
    if (environment->folder)
        remove_tree(environment->folder);
    free(environment->folder);
    ARRAY_FREE(variable, &environment->variables, free(*variable));
    *environment = (struct launch_environment){0};
}
