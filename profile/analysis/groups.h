/* A profile's time by program, or by cgroup. */
#pragma once

#include "profile/profile.h"

enum grouping {
    GROUP_BY_PROGRAM,
    GROUP_BY_CGROUP
};

struct group_total {
    const char *name;
    double total;
    double running; /* The part of it that was on a CPU. */
    size_t process_count;
};

typedef ARRAY(struct group_total) group_total_list;

/* Those with a name and with samples, the greatest total first. The caller frees the items. */
group_total_list groups_rank(const struct profile *profile, enum grouping grouping);
