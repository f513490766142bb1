/* What there is to trace in each binary, worked out once however many processes map it. */
#pragma once

#include "sampler/options.h"
#include "sampler/sources/probes/inbox.h"

enum {
    MAX_MATCHES = 300 /* Of one pattern in one binary. */
};

/* A probe belongs to an inode, so unlike a module this is one file, and not all that have its build id. */
struct probed_file {
    struct module_set modules;
    struct module *module;
    ARRAY(struct traced_function *) functions;
    bool has_spans; /* Some of its functions make spans, and are not FUNCTION_UNWINDER. */
};

/* Set the first four, and leave the rest zero. */
struct catalog {
    const struct trace_options *trace;
    const struct debug_search *debug_search;
    struct inbox *inbox;
    bool *has_matched; /* For each pattern. */
    bool has_qt;
    struct error *refusal; /* Set if a pattern has too many matches; about the one with most. */
    size_t refused_count;
    struct interner identities;
    ARRAY(struct probed_file *) files; /* In the order of `identities`. */
};

/* Takes over `fd`. NULL if that is not a binary. */
struct probed_file *catalog_add(struct catalog *catalog, int fd, int root_fd, const char *path);

void catalog_deinit(struct catalog *catalog);
