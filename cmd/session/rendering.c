#include "cmd/session/rendering.h"

#include "base/memory.h"
#include "render/source_text.h"

/* A wrong folder is refused before the recording, and not after it. */
struct error *store_source(const char *value, void *field)
{
    CLEANUP(profile_deinit) struct profile empty;
    profile_init(&empty, false);
    CLEANUP(source_text_deinit) struct source_text source;
    struct error *error = source_text_read(&source, &empty, value);
    if (!error)
        return store_text(value, field);
    struct error *refusal = error_hint(error_usage("%s", error->message), "%s", error->hint);
    error_free(error);
    return refusal;
}

#define SETTINGS struct render_options
const struct option_spec view_options[] = {
    {.heading = "View"},
    {"threads", 't', "a root frame for each thread", FLAG(view.by_thread)},
    {"by-program", 0, "a root frame for each program (default for --cgroup and --system)", FLAG(view.by_program)},
    {"by-process", 0, "a root frame for each process instead", FLAG(view.splits_programs)},
    {"lines", 0, "split native functions by source line", FLAG(view.by_line)},
    {"function", 'F', "merge Python frames by function, with its first line", FLAG(view.by_function)},
    {"nolineno", 0, "merge Python frames by function, with no line", FLAG(view.hides_lines)},
    {FULL_FILENAMES_OPTION(view.has_full_paths)},
    {"reverse", 0, "merge stacks from the leaf, to show who calls what", FLAG(view.reverse)},
    {"icicle", 0, "draw the root at the top", FLAG(icicle)},
    {"title", 0, "the picture's heading", VALUE("TEXT", store_text, title)},
    {SOURCE_OPTION(source_folder)},
    {MIN_WIDTH_OPTION(min_width_percent)},
    {0},
};

struct error *render_job_write(FILE *stream, void *context)
{
    const struct render_job *job = context;
    return render_profile(job->profile, job->format, job->options, stream);
}
