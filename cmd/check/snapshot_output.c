#include "cmd/check/snapshot_output.h"

#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "profile/snapshot/snapshot_names.h"
#include "render/render.h"
#include "render/snapshot/snapshot_file.h"

void close_output_pointee(struct output_file **file)
{
    output_file_close(*file);
}

struct error *snapshot_output_open(const char *path, struct output_file **file)
{
    const struct format *format = format_find_by_path(RESULT_PROFILE, path);
    if (format && strcmp(strrchr(path, '.'), ".txt") != 0)
        return error_hint(
            error_usage("a snapshot is text of its own kind, but %s names a %s file", path, format_name(format)),
            "Call it perf.snap. `perfspy render` turns a snapshot into other formats.");
    return output_file_open(path, file);
}

static struct error *write_to(FILE *stream, void *snapshot)
{
    snapshot_write(snapshot, stream);
    return NULL;
}

struct error *snapshot_output_write(struct output_file *file, const struct snapshot *snapshot)
{
    AUTO_FREE char *folder = getcwd(NULL, 0);
    CLEANUP(snapshot_deinit) struct snapshot portable;
    snapshot_make_portable(snapshot, folder ?: "", &portable);
    return output_file_write(file, write_to, &portable);
}
