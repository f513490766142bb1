/* perfspy doctor: what this machine allows, and how to allow the rest. */
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "cmd/cli/messages.h"
#include "cmd/command.h"
#include "sampler/arch/system.h"
#include "sampler/recorder.h"
#include "sampler/target/diagnose.h"
#include "sampler/target/launch.h"
#include "sampler/target/privileges.h"

struct check {
    const char *name;
    const char *ability;
    struct error *(*probe)(void);
};

/* Asks about a real child, which is never released to run its command. */
static struct error *probe_ptrace(void)
{
    struct launch_options options = {.argv = (char *const[]){"a test process", NULL}};
    struct launch launch;
    TRY(launch_prepare(&options, &launch));
    struct error *error = diagnose_ptrace(launch.pid);
    launch_abandon(&launch);
    return error;
}

static struct error *probe_ptrace_attach(void)
{
    TRY(probe_ptrace());
    if (privileges_yama_scope() == YAMA_OFF || privileges_have(CAP_SYS_PTRACE))
        return NULL;
    return error_hint(error_new("Yama lets a process trace only its descendants"),
                      "Run perfspy with sudo, or run `sudo sysctl kernel.yama.ptrace_scope=0`.");
}

static struct error *probe_other_users(void)
{
    if (!privileges_have(CAP_SYS_PTRACE))
        return error_hint(error_new("perfspy lacks CAP_SYS_PTRACE"),
                          "Run perfspy with sudo. In Docker, add --cap-add SYS_PTRACE.");
    if (privileges_in_user_namespace())
        return error_hint(error_new("perfspy's capabilities count only inside its own user namespace"),
                          "For processes outside it, run perfspy as root on the host.");
    return NULL;
}

static struct error *probe_kernel_names(void)
{
    AUTO_FREE char *symbols = file_read(NULL, "/proc/kallsyms");
    const char *first_function = symbols ? strstr(symbols, " T ") : NULL;
    if (!first_function)
        return error_hint(error_new("/proc/kallsyms is missing or empty"),
                          "Run perfspy outside the container, on a kernel built with CONFIG_KALLSYMS.");
    const char *address = first_function;
    while (address > symbols && address[-1] != '\n')
        address--;
    if (strtoull(address, NULL, 16))
        return NULL;
    return error_hint(error_new("/proc/kallsyms hides its addresses"),
                      "Run perfspy with sudo (it needs CAP_SYSLOG), with kernel.kptr_restrict below 2.");
}

static struct error *unported(bool is_ported, const char *consequence)
{
    return is_ported ? NULL : error_new("perfspy cannot do that on " ARCH_NAME ", so %s", consequence);
}

static struct error *probe_tracing(void)
{
    return unported(ARCH_TRACES_FUNCTIONS, "use the SDK's spans");
}

static struct error *probe_lock_writes(void)
{
    return unported(ARCH_WATCHES_LOCK_WRITES, "its holder is known only while a thread sleeps on it");
}

static struct error *probe_go_stacks(void)
{
    return unported(ARCH_FOLLOWS_GO_STACKS, "stacks in Go's runtime and in C may be truncated");
}

enum {
    CHECK_EBPF,
    CHECK_PTRACE
};

static const struct check checks[] = {
    [CHECK_EBPF] = {"ebpf", "sample with eBPF, which never stops the target", recorder_probe_ebpf},
    [CHECK_PTRACE] = {"ptrace", "sample a launched command with ptrace", probe_ptrace},
    {"ptrace_attach", "sample a running process of your own with ptrace", probe_ptrace_attach},
    {"other_users", "sample other users' processes", probe_other_users},
    {"kernel_names", "name kernel frames, for --kernel", probe_kernel_names},
    {"tracing", "trace native functions and Qt's events, where eBPF works", probe_tracing},
    {"lock_writes", "watch a lock that records no owner, where there are watchpoints", probe_lock_writes},
    {"go_stacks", "follow Go from one stack to another", probe_go_stacks},
};

static void print_detail(const char *text)
{
    AUTO_FREE char *printable = text_printable(text);
    printf("       %s\n", printable);
}

static void print_text(const struct utsname *system, struct error *const *problems, const char *backend, bool is_quiet)
{
    if (!is_quiet)
        printf("perfspy " PERFSPY_VERSION " on Linux %s (%s), as uid %u\n\n", system->release, system->machine,
               geteuid());
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        if (problems[i] || !is_quiet)
            printf("%-5s%s\n", problems[i] ? "no" : "yes", checks[i].ability);
        if (problems[i])
            print_detail(problems[i]->message);
        if (problems[i] && problems[i]->hint)
            print_detail(problems[i]->hint);
    }
    if (!backend)
        puts("\nNeither backend works here.");
    else if (!is_quiet)
        printf("\n`perfspy record` will use %s.\n", backend);
}

static void print_json(const struct utsname *system, struct error *const *problems, const char *backend)
{
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        const struct error *problem = problems[i];
        json_array_append_new(list, json_pack("{s:s, s:s, s:b, s:o, s:o}", "name", checks[i].name, "ability",
                                              checks[i].ability, "ok", !problem, "problem",
                                              json_of_text(problem ? problem->message : NULL), "fix",
                                              json_of_text(problem ? problem->hint : NULL)));
    }
    message_json(json_pack("{s:s, s:o, s:s?, s:o}", "version", PERFSPY_VERSION, "kernel", json_of_text(system->release),
                           "backend", backend, "checks", list));
}

static struct error *run_doctor(struct invocation *call)
{
    const struct message_settings *settings = call->settings;
    struct utsname system = {0};
    uname(&system);
    struct error *problems[COUNT_OF(checks)];
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        problems[i] = checks[i].probe();
    const char *backend = NULL;
    if (!problems[CHECK_EBPF])
        backend = checks[CHECK_EBPF].name;
    else if (!problems[CHECK_PTRACE])
        backend = checks[CHECK_PTRACE].name;
    if (settings->json)
        print_json(&system, problems, backend);
    else
        print_text(&system, problems, backend, settings->quiet);
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        error_free(problems[i]);
    call->status = backend ? STATUS_OK : STATUS_FAILED;
    return NULL;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Show what this machine allows, and how to allow the rest",
    .synopsis = "[OPTIONS]",
    .options = message_options,
    .settings_size = sizeof(struct message_settings),
    .run = run_doctor,
};
