/* Which processes a recording covers. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum scope_kind {
    SCOPE_PIDS, /* Only the processes that are listed. */
    SCOPE_TREE, /* Those, and their descendants, present and future. */
    /* These two are crowds, which list no process. */
    SCOPE_CGROUP, /* Whatever is in a cgroup or under it. */
    SCOPE_SYSTEM,
};

struct scope {
    enum scope_kind kind;
    const pid_t *pids; /* The processes that the user named, or the one that we launched. Not owned. */
    size_t pid_count;
    bool is_launched;   /* The one pid is our child, and has yet to exec: it is sampled from its exec on. */
    const char *cgroup; /* Its folder. Not owned. */
};

/* Whether a process that a covered one starts is covered too. */
static inline bool scope_follows_children(const struct scope *scope)
{
    return scope->kind != SCOPE_PIDS;
}

static inline bool scope_is_crowd(const struct scope *scope)
{
    return scope->kind >= SCOPE_CGROUP;
}

static inline bool scope_has_root(const struct scope *scope, pid_t pid)
{
    for (size_t i = 0; i < scope->pid_count; i++)
        if (scope->pids[i] == pid)
            return true;
    return false;
}

/* Whether `pid` is the child that perfspy launched. */
static inline bool scope_launched(const struct scope *scope, pid_t pid)
{
    return scope->is_launched && pid == scope->pids[0];
}
