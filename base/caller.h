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

/* Under sudo, gives what `fd` names to the caller. Some filesystems have no owners, so that may fail unseen. */
void caller_give_file(int fd);

/* Runs `work` on a thread that can open only what the user who started perfspy could, whether perfspy has its
 * privileges from sudo or from file capabilities. Returns false, with errno set, if it did not run. */
bool caller_run(void (*work)(void *context), void *context);

/* Switches for good to the caller's ids, groups, HOME, USER and LOGNAME. Needs a single thread.
 * Sets errno on failure. */
bool caller_become(const struct caller *caller);
