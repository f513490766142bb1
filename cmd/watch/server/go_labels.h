/* Bounds the labels of scraped profiles. A store such as Pyroscope keeps a series for each value that it has ever seen,
 * and a program may give every thread a new name. */
#pragma once

#include <pthread.h>

#include "profile/profile.h"

/* The values that have been sent since `watch` began. Starts as all zeros but for `lock`. */
struct go_labels {
    pthread_mutex_t lock;
    struct interner processes, cgroups, threads, locks;
};

void go_labels_deinit(struct go_labels *labels);

/* Takes the ids off the profile's threads, turns each number in their names into N, and renames what is still beyond
 * the bound. Any thread may call it. */
void go_labels_bound(struct go_labels *labels, struct profile *profile);
