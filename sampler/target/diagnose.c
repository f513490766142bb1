#include "sampler/target/diagnose.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "sampler/target/privileges.h"
#include "sampler/target/proc.h"

static char *printable_name(pid_t pid)
{
    struct proc_stat stat;
    return text_printable(proc_read_stat(pid, &stat) ? stat.name : "gone");
}

static struct error *about(pid_t pid, struct error *error)
{
    AUTO_FREE char *name = printable_name(pid);
    return error_context(error, "cannot attach to %d (%s)", pid, name);
}

static struct error *with_code(int code, struct error *error)
{
    error->code = code;
    return error;
}

static const char *how_to_get_ptrace_capability(void)
{
    return geteuid() == 0 ? "Give perfspy CAP_SYS_PTRACE (in Docker, --cap-add SYS_PTRACE)" : "Run perfspy with sudo";
}

static bool is_alive(pid_t tid)
{
    struct proc_stat stat;
    return proc_read_stat(tid, &stat) && stat.state != 'Z' && stat.state != 'X';
}

/* It gives up its memory and its root before it becomes a zombie, and asking for them then fails as if forbidden. */
static bool is_exiting(pid_t tid)
{
    struct proc_stat stat;
    return !proc_read_stat(tid, &stat) || stat.flags & PF_EXITING;
}

/* The main thread can exit before the others, and /proc then says little about it. 0 if all have exited. */
static pid_t find_live_thread(pid_t pid)
{
    if (is_alive(pid))
        return pid;
    AUTO_FREE pid_list threads = {0};
    proc_list_threads(pid, &threads);
    const pid_t *found = ARRAY_FIND(tid, &threads, is_alive(*tid));
    return found ? *found : 0;
}

static bool is_32_bit(pid_t tid)
{
    AUTO_CLOSE int fd = file_open(O_RDONLY, "/proc/%d/exe", tid);
    unsigned char ident[EI_NIDENT];
    return fd >= 0 && read(fd, ident, sizeof ident) == sizeof ident && memcmp(ident, ELFMAG, SELFMAG) == 0 &&
           ident[EI_CLASS] == ELFCLASS32;
}

static struct error *explain_absence(pid_t pid)
{
    if (access("/proc/self/stat", R_OK) != 0)
        return error_hint(error_new("cannot attach to %d: /proc is missing, or is another PID namespace's", pid),
                          "Mount it: mount -t proc proc /proc");
    AUTO_CLOSE int fd = file_open(O_RDONLY, "/proc/self/stat");
    if (fd < 0)
        return error_from_errno(errno, "cannot attach to %d", pid);
    if (kill(pid, 0) != 0 && errno == EPERM)
        return error_hint(error_new("cannot attach to %d: it belongs to another user, and /proc hides it", pid), "%s.",
                          how_to_get_ptrace_capability());
    return error_hint(with_code(ESRCH, error_new("cannot attach to %d: no such process", pid)),
                      "Check the pid, or use --pgrep PATTERN. A process in a container has another pid outside it.");
}

static struct error *check_target(pid_t pid)
{
    struct proc_stat stat;
    struct proc_status status;
    if (!proc_read_stat(pid, &stat) || !proc_read_status(pid, &status))
        return explain_absence(pid);
    if (status.pid == getpid())
        return about(pid, error_hint(error_new("that is perfspy itself"), "Give the pid of the program to sample."));
    if (status.pid != pid)
        return about(pid, error_hint(error_new("that is a thread of process %d", status.pid),
                                     "Use --pid %d, and add --thread %d for this thread alone.", status.pid, pid));
    if (stat.flags & PF_KTHREAD)
        return about(pid, error_hint(error_new("it is a kernel thread"),
                                     "perfspy samples programs. Add --kernel to see what the kernel does for one."));
    pid_t tid = find_live_thread(pid);
    if (!tid)
        return about(pid, error_hint(with_code(ESRCH, error_new("it has exited, and is a zombie")),
                                     "Start it again. `perfspy record -- CMD` samples a short run from its start."));
    if (is_32_bit(tid))
        return about(pid, error_hint(with_code(ENOEXEC, error_new("it is a 32-bit program")),
                                     "perfspy unwinds only 64-bit programs. Use a 64-bit build of it."));
    return NULL;
}

static struct error *check_not_traced(pid_t pid)
{
    pid_list threads = {0};
    proc_list_threads(pid, &threads);
    pid_t tracer = 0;
    for (size_t i = 0; i < threads.count && !tracer; i++) {
        struct proc_status traced, tracing;
        if (proc_read_status(threads.items[i], &traced) && traced.tracer && proc_read_status(traced.tracer, &tracing) &&
            tracing.pid != getpid())
            tracer = tracing.pid;
    }
    free(threads.items);
    if (!tracer)
        return NULL;
    AUTO_FREE char *name = printable_name(tracer);
    return error_hint(error_new("%s (pid %d) is already tracing it", name, tracer),
                      "Stop %s, or use --backend ebpf, which does not need ptrace.", name);
}

static struct error *blame_owner(uid_t owner)
{
    const struct passwd *account = getpwuid(owner);
    AUTO_FREE char *user = account ? text_printable(account->pw_name) : must_format("uid %u", owner);
    return error_hint(error_new("it belongs to another user (%s), and perfspy lacks CAP_SYS_PTRACE", user),
                      "%s, or run it as %s.", how_to_get_ptrace_capability(), user);
}

/* The kernel hands the /proc files of such a process to root. */
static bool is_undumpable(pid_t tid, const struct proc_status *status)
{
    AUTO_FREE char *path = must_format("/proc/%d/status", tid);
    struct stat file;
    return stat(path, &file) == 0 && file.st_uid != status->effective_uid;
}

/* Goes through the kernel's own checks, in its order. Yama guards attaching, but not reading. */
static struct error *explain_refusal(pid_t tid, bool is_attaching)
{
    struct proc_status status;
    if (!proc_read_status(tid, &status) || is_exiting(tid))
        return with_code(ESRCH, error_new("it has just exited"));
    enum yama_scope yama = is_attaching ? privileges_yama_scope() : YAMA_OFF;
    if (yama == YAMA_NO_PTRACE)
        return error_hint(error_new("Yama forbids all ptrace until a reboot (kernel.yama.ptrace_scope is 3)"),
                          "Run perfspy with sudo and --backend ebpf, which does not need ptrace.");
    if (privileges_have(CAP_SYS_PTRACE) && privileges_in_user_namespace())
        return error_hint(error_new("perfspy's capabilities count only inside its own user namespace"),
                          "Run perfspy as root on the host.");
    if (privileges_have(CAP_SYS_PTRACE))
        return error_hint(error_new("a security module (AppArmor or SELinux) denies access to it"),
                          "The audit log names the rule. In Docker, try --security-opt apparmor=unconfined.");
    if (status.real_uid != getuid() || status.effective_uid != getuid())
        return blame_owner(status.real_uid != getuid() ? status.real_uid : status.effective_uid);
    if (is_undumpable(tid, &status))
        return error_hint(error_new("it is not dumpable (it changed its ids, or asked not to be traced)"), "%s.",
                          how_to_get_ptrace_capability());
    if (yama == YAMA_DESCENDANTS_ONLY)
        return error_hint(error_new("Yama lets a process trace only its descendants (kernel.yama.ptrace_scope is 1)"),
                          "%s, launch the program with `perfspy record -- CMD`, or run "
                          "`sudo sysctl kernel.yama.ptrace_scope=0`.",
                          how_to_get_ptrace_capability());
    if (yama == YAMA_ADMIN_ONLY)
        return error_hint(error_new("Yama keeps ptrace for administrators (kernel.yama.ptrace_scope is 2)"),
                          "%s, or run `sudo sysctl kernel.yama.ptrace_scope=0`.", how_to_get_ptrace_capability());
    return error_hint(error_new("it has a group or a capability that perfspy lacks, or a security module guards it"),
                      "%s.", how_to_get_ptrace_capability());
}

/* Its memory is guarded by the same check as attaching, and asking for it disturbs nothing. */
static bool may_attach(pid_t tid)
{
    char byte;
    struct iovec local = {&byte, 1}, remote = {NULL, 1};
    if (process_vm_readv(tid, &local, 1, &remote, 1, 0) >= 0 || errno == EFAULT)
        return true;
    AUTO_CLOSE int fd = file_open(O_RDONLY, "/proc/%d/mem", tid);
    return fd >= 0;
}

/* No process traces itself, so the kernel's own answer to this is always ESRCH. */
static bool is_ptrace_filtered(void)
{
    return ptrace(PTRACE_CONT, getpid(), NULL, NULL) != 0 && errno != ESRCH;
}

static struct error *check_ptrace(pid_t pid)
{
    pid_t tid = find_live_thread(pid);
    if (!tid)
        return check_target(pid);
    if (is_ptrace_filtered())
        return about(pid, error_hint(error_new("a sandbox (seccomp) blocks the ptrace system call"),
                                     "Run perfspy outside the sandbox. In Docker, add --cap-add SYS_PTRACE."));
    struct error *error = may_attach(tid) ? check_not_traced(pid) : explain_refusal(tid, true);
    return error ? about(pid, error) : NULL;
}

static struct error *check_reading(pid_t pid)
{
    pid_t tid = find_live_thread(pid);
    if (!tid)
        return check_target(pid);
    AUTO_CLOSE int maps_fd = file_open(O_RDONLY, "/proc/%d/maps", tid);
    AUTO_CLOSE int root_fd = maps_fd < 0 ? -1 : file_open(O_PATH, "/proc/%d/root", tid);
    if (root_fd >= 0)
        return NULL;
    int code = errno;
    bool is_refused = code == EACCES || code == EPERM || (code != EMFILE && is_exiting(tid));
    return about(pid, is_refused ? explain_refusal(tid, false) : error_from_errno(code, "cannot read /proc/%d", tid));
}

/* A thread that execs takes over the main thread's id, and for an instant /proc can show neither of them. */
static struct error *check_patiently(struct error *(*check)(pid_t pid), pid_t pid)
{
    const int max_tries = 4, pause_us = 1000;
    struct error *error = check(pid);
    struct proc_stat stat;
    for (int tries = 1; error && tries < max_tries && proc_read_stat(pid, &stat) && !proc_has_exited(&stat); tries++) {
        error_free(error);
        usleep(pause_us);
        error = check(pid);
    }
    return error;
}

struct error *diagnose_target(pid_t pid)
{
    return check_patiently(check_target, pid);
}

struct error *diagnose_ptrace(pid_t pid)
{
    return check_patiently(check_ptrace, pid);
}

struct error *diagnose_reading(pid_t pid)
{
    return check_patiently(check_reading, pid);
}

static const char *missing_ebpf_capabilities(void)
{
    if (privileges_have(CAP_SYS_ADMIN))
        return NULL;
    if (privileges_have(CAP_BPF))
        return privileges_have(CAP_PERFMON) ? NULL : "CAP_PERFMON";
    return privileges_have(CAP_PERFMON) ? "CAP_BPF" : "CAP_BPF and CAP_PERFMON";
}

static bool is_locked_down(void)
{
    AUTO_FREE char *modes = file_read(NULL, "/sys/kernel/security/lockdown");
    return modes && strstr(modes, "[confidentiality]");
}

static bool is_kernel_older_than(long major, long minor)
{
    struct utsname system;
    if (uname(&system) != 0)
        return false;
    char *next;
    long our_major = strtol(system.release, &next, 10);
    return our_major < major || (our_major == major && *next == '.' && strtol(next + 1, NULL, 10) < minor);
}

static struct error *explain_ebpf(int code)
{
    enum {
        FEW_FILES = 64,
        PARANOID_ADMIN_ONLY = 3 /* Debian's and Ubuntu's addition. */
    };
    bool is_refused = code == EPERM || code == EACCES;
    const char *missing = missing_ebpf_capabilities();
    /* A distribution may have brought what we need to an older one. */
    if (is_kernel_older_than(5, missing ? 8 : 17))
        return error_hint(error_new("the kernel is older than 5.17"), "Use --backend ptrace, or a newer kernel.");
    if (missing)
        return error_hint(error_new("perfspy lacks %s", missing), "%s, or use --backend ptrace.",
                          geteuid() == 0 ? "Grant what is missing (in Docker, --cap-add BPF --cap-add PERFMON)"
                                         : "Run perfspy with sudo");
    if (is_refused && privileges_in_user_namespace())
        return error_hint(error_new("capabilities in a user namespace do not count for eBPF"),
                          "Run perfspy as root on the host, or use --backend ptrace.");
    if (is_locked_down())
        return error_hint(error_new("the kernel is in lockdown (confidentiality)"),
                          "Use --backend ptrace, or boot with lockdown=integrity.");
    long paranoid = privileges_kernel_setting("perf_event_paranoid", 0);
    if (code == EACCES && paranoid >= PARANOID_ADMIN_ONLY && !privileges_have(CAP_SYS_ADMIN))
        return error_hint(
            error_new("kernel.perf_event_paranoid is %ld", paranoid),
            "Run perfspy with sudo, give it CAP_SYS_ADMIN, or run `sudo sysctl kernel.perf_event_paranoid=2`.");
    if ((code == EPERM || code == ENOSYS) && privileges_under_seccomp())
        return error_hint(error_new("a sandbox (seccomp) blocks it"),
                          "Run perfspy outside the sandbox, allow bpf and perf_event_open, or use --backend ptrace.");
    if (code == ENOSYS)
        return error_hint(error_new("the kernel was built without eBPF or perf events"), "Use --backend ptrace.");
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0)
        return error_hint(error_new("the kernel's BTF is missing (/sys/kernel/btf/vmlinux)"),
                          "Mount /sys, use a kernel built with CONFIG_DEBUG_INFO_BTF, or use --backend ptrace.");
    /* libbpf takes a lack of descriptors for a lack of features. */
    if (code == EMFILE || sysconf(_SC_OPEN_MAX) < FEW_FILES)
        return error_hint(error_new("%s", strerror(code)), "Raise the limit on open files (ulimit -n).");
    return error_hint(error_new("%s", strerror(code)), "Use --backend ptrace, which does not need eBPF.");
}

struct error *diagnose_ebpf(const char *step, int code)
{
    return error_context(with_code(code, explain_ebpf(code)), "cannot %s", step);
}
