/* The options that only `perfspy watch` has, and what they imply for the sampling. */
#pragma once

#include "cmd/cli/settings.h"

/* One --on-span. */
struct span_rule {
    char *glob;
    uint64_t limit_ns;
};

/* All zeros is empty. */
struct watch_options {
    struct settings settings; /* With every default filled in. It points into the original. */
    ARRAY(const struct format *) formats;
    ARRAY(struct span_rule) span_rules;
    bool has_named_locks;
};

extern const struct option_group saving_options, trigger_options, remote_options;

/* Fails on wrong usage. Call watch_options_deinit() even then. */
MUST_CHECK struct error *watch_options_init(struct watch_options *options, const struct settings *typed);
void watch_options_deinit(struct watch_options *options);
