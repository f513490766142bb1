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

/* Whether `uid` started perfspy, either directly or through sudo to any account. */
bool caller_is(uid_t uid);

/* Switches for good to the caller's ids, groups, HOME, USER and LOGNAME. Needs a single thread. Sets errno on failure.
 */
bool caller_become(const struct caller *caller);
