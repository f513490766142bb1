#include "sampler/target/privileges.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"

bool privileges_have(int capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 &&
           (sets[CAP_TO_INDEX(capability)].effective >> (capability % 32) & 1);
}

bool privileges_drop(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &header, sets) == 0;
}

bool privileges_in_user_namespace(void)
{
    /* The first namespace maps every id. */
    AUTO_FREE char *map = file_read(NULL, "/proc/self/uid_map");
    return map && !strstr(map, " 4294967295\n");
}

bool privileges_under_seccomp(void)
{
    return prctl(PR_GET_SECCOMP) > 0;
}

enum yama_scope privileges_yama_scope(void)
{
    return (enum yama_scope)privileges_kernel_setting("yama/ptrace_scope", YAMA_OFF);
}

long privileges_kernel_setting(const char *name, long fallback)
{
    AUTO_FREE char *text = file_read(NULL, "/proc/sys/kernel/%s", name);
    return text && *text ? strtol(text, NULL, 10) : fallback;
}
