#include "sampler/sources/heap/census.h"

#include <errno.h>
#include <fcntl.h>

#include "base/files.h"
#include "base/memory.h"
#include "sampler/capture/mapped_file.h"
#include "sampler/target/diagnose.h"

static struct error *count_objects(pid_t pid, struct census *census)
{
    CLEANUP(runtime_binaries_deinit) struct runtime_binaries binaries = {0};
    struct runtime_instance instance = mapped_file_find_runtime(&binaries, pid);
    const struct runtime_binary *binary = instance.binary;
    if (!binary || !binary->runtime->take_census)
        return error_hint(error_new("it does not run Python"),
                          "For a native program, use `perfspy record --mode heap -- COMMAND`.");
    if (!binary->details)
        return error_new("it runs %s %s, and perfspy can read only %s", binary->runtime->name, binary->version,
                         binary->runtime->supported_versions());
    return binary->runtime->take_census(&instance, proc_live_thread(pid), census);
}

struct error *census_take(pid_t pid, struct census *census)
{
    TRY(diagnose_target(pid));
    AUTO_CLOSE int memory_fd = file_open(O_RDONLY, "/proc/%d/mem", proc_live_thread(pid));
    int code = errno;
    if (memory_fd < 0)
        return diagnose_ptrace(pid) ?: error_from_errno(code, "cannot read the memory of %d", pid);
    struct proc_stat stat = {0};
    proc_read_stat(proc_live_thread(pid), &stat);
    census->resident_bytes += census->sign > 0 ? stat.resident_bytes : 0;
    struct error *error = count_objects(pid, census);
    return error ? error_context(error, "cannot count the objects of %d (%s)", pid, stat.name) : NULL;
}
