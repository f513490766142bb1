#include "sampler/host.h"

#include "sampler/target/process_command.h"

const struct host real_host = {
    clock_read_ns,    proc_live_thread,          proc_list_threads, proc_read_stat,
    proc_read_status, process_command_trim_name, proc_open_root,
};
