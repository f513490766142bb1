#include "sampler/host.h"

#include <fcntl.h>

#include "base/files.h"
#include "sampler/target/process_command.h"

static int open_root(pid_t tid)
{
    return file_open(O_PATH | O_DIRECTORY, "/proc/%d/root", tid);
}

const struct host real_host = {
    clock_read_ns,    proc_live_thread,          proc_list_threads, proc_read_stat,
    proc_read_status, process_command_trim_name, open_root,
};
