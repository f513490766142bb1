/* Finds the real reason why a process cannot be sampled, and the fix. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* What rules out every backend: no such process, a zombie, a kernel thread, a thread's id, a 32-bit program,
 * perfspy itself. */
MUST_CHECK struct error *diagnose_target(pid_t pid);

/* Whether ptrace can sample it, found without stopping it: another tracer, another user, Yama, a process that is not
 * dumpable, a sandbox. */
MUST_CHECK struct error *diagnose_ptrace(pid_t pid);

/* Whether we may read its mappings and binaries, which eBPF needs too. */
MUST_CHECK struct error *diagnose_reading(pid_t pid);

/* Explains why `step` ("load the BPF programs") failed with the errno `code`: a missing capability, no BTF, lockdown,
 * perf_event_paranoid, a sandbox, an old kernel. */
RETURNS_ERROR struct error *diagnose_ebpf(const char *step, int code);
