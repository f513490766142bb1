#include "base/caller.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/capability.h>
#include <pthread.h>
#include <pwd.h>
#include <stdint.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

static bool read_id(const char *variable, unsigned *id)
{
    const char *text = secure_getenv(variable);
    if (!text || !isdigit((unsigned char)*text))
        return false;
    char *end;
    unsigned long long number = strtoull(text, &end, 10);
    *id = (unsigned)number;
    /* To setresuid() and chown(), the highest id means "no change". */
    return !*end && number < UINT32_MAX;
}

bool caller_find(struct caller *caller)
{
    return geteuid() == 0 && read_id("SUDO_UID", &caller->uid) && read_id("SUDO_GID", &caller->gid) && caller->uid != 0;
}

bool caller_is(uid_t uid)
{
    unsigned sudo_uid;
    return uid == getuid() || (read_id("SUDO_UID", &sudo_uid) && uid == sudo_uid);
}

void caller_give_file(int fd)
{
    struct caller caller;
    if (caller_find(&caller))
        (void)!fchownat(fd, "", caller.uid, caller.gid, AT_EMPTY_PATH);
}

struct caller_job {
    void (*work)(void *context);
    void *context;
    int code; /* Why it did not run. */
};

/* The C library's setgroups() would change every thread. These calls change only this one. */
static bool take_file_ids(const struct caller *caller)
{
    const struct passwd *account = getpwuid(caller->uid);
    AUTO_FREE gid_t *groups = must_alloc(NGROUPS_MAX * sizeof *groups);
    int count = NGROUPS_MAX;
    if (!account || getgrouplist(account->pw_name, caller->gid, groups, &count) < 0)
        count = 0;
    if (syscall(SYS_setgroups, count, groups) != 0)
        return false;
    setfsgid(caller->gid);
    setfsuid(caller->uid);
    errno = EPERM;
    return (gid_t)setfsgid((gid_t)-1) == caller->gid && (uid_t)setfsuid((uid_t)-1) == caller->uid;
}

static bool drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &header, none) == 0;
}

static void *run_job(void *context)
{
    struct caller_job *job = context;
    struct caller caller;
    if (caller_find(&caller) ? take_file_ids(&caller) && drop_capabilities() : getuid() == 0 || drop_capabilities())
        job->work(job->context);
    else
        job->code = errno;
    return NULL;
}

bool caller_run(void (*work)(void *context), void *context)
{
    struct caller_job job = {work, context, 0};
    int was_dumpable = prctl(PR_GET_DUMPABLE); /* A change of ids in any thread clears it. */
    pthread_t thread;
    int code = pthread_create(&thread, NULL, run_job, &job);
    if (!code)
        pthread_join(thread, NULL);
    if (was_dumpable == 1)
        prctl(PR_SET_DUMPABLE, 1);
    errno = code ?: job.code;
    return !errno;
}

bool caller_become(const struct caller *caller)
{
    const struct passwd *account = getpwuid(caller->uid);
    const char *known_name = account ? account->pw_name : getenv("SUDO_USER");
    AUTO_FREE char *name = known_name ? must_strdup(known_name) : must_format("%u", caller->uid);
    if (setenv("HOME", account ? account->pw_dir : "/", true) || setenv("USER", name, true) ||
        setenv("LOGNAME", name, true))
        return false;
    if (account ? initgroups(name, caller->gid) : setgroups(1, &caller->gid))
        return false;
    return setresgid(caller->gid, caller->gid, caller->gid) == 0 &&
           setresuid(caller->uid, caller->uid, caller->uid) == 0;
}
