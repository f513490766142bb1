#include "symbolize/jit/code_namer.h"

#include "symbolize/jit/perf_map.h"

/* The first that knows an address names it. */
static const struct code_namer_kind *const kinds[CODE_NAMER_COUNT] = {&perf_map_namer};

void code_namers_open(struct code_namers *namers, const struct process_files *files)
{
    for (size_t i = 0; i < CODE_NAMER_COUNT; i++) {
        struct code_namer *namer = &namers->members[i];
        if (namer->is_found)
            continue;
        if (namer->state)
            kinds[i]->close(namer->state);
        namer->state = kinds[i]->open(files);
    }
    namers->is_open = true;
}

void code_namers_deinit(struct code_namers *namers)
{
    for (size_t i = 0; namers->is_open && i < CODE_NAMER_COUNT; i++)
        kinds[i]->close(namers->members[i].state);
    *namers = (struct code_namers){0};
}

void code_namers_refresh(struct code_namers *namers)
{
    for (size_t i = 0; namers->is_open && i < CODE_NAMER_COUNT; i++) {
        namers->members[i].is_found = kinds[i]->refresh(namers->members[i].state);
        namers->has_source |= namers->members[i].is_found;
    }
}

size_t code_namers_describe(const struct code_namers *namers, uint64_t runtime_address, uint64_t ts_ns,
                            struct source_frame frames[NAMES_MAX_INLINE_DEPTH])
{
    size_t count = 0;
    for (size_t i = 0; namers->is_open && !count && i < CODE_NAMER_COUNT; i++)
        count = kinds[i]->describe(namers->members[i].state, runtime_address, ts_ns, frames);
    return count;
}
