/* empty_timer PID HZ runs an empty BPF program on each CPU's clock until that process has exited. No sampler that uses
 * the timer can cost its target less. */
#include "../workload.h"

#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

static int load_empty_program(void)
{
    const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.prog_type = BPF_PROG_TYPE_PERF_EVENT;
    request.insns = (uintptr_t)return_zero;
    request.insn_cnt = sizeof return_zero / sizeof *return_zero;
    request.license = (uintptr_t) "MIT";
    return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request);
}

int main(int argc, char **argv)
{
    MUST(argc == 3);
    int target = (int)syscall(SYS_pidfd_open, strtol(argv[1], NULL, 10), 0), program = load_empty_program();
    MUST(target >= 0 && program >= 0);
    struct perf_event_attr timer = {
        .size = sizeof timer,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = 1000000000 / strtoull(argv[2], NULL, 10),
        .exclude_idle = true,
    };
    for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
        int fd = (int)syscall(SYS_perf_event_open, &timer, -1, cpu, -1, 0);
        MUST(fd >= 0 ? ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) == 0 : errno == ENODEV);
    }
    MUST(poll(&(struct pollfd){.fd = target, .events = POLLIN}, 1, -1) == 1);
    return 0;
}
