#include "base/caller.h"

#include <ctype.h>
#include <grp.h>
#include <pwd.h>
#include <stdint.h>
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
