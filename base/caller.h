/* The user who ran us through sudo. What we launch and what we write is theirs, not root's. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct caller {
    uid_t uid;
    gid_t gid;
};

/* False unless we are root and sudo's variables name another user. */
bool caller_find(struct caller *caller);

/* Whether that user started us: by themselves, or through sudo to any account. */
bool caller_is(uid_t uid);

/* Takes on their ids, groups, HOME, USER and LOGNAME for good. For a process with one thread. Sets errno on failure. */
bool caller_become(const struct caller *caller);
