#include "symbolize/jit/code_namer.h"

#include <stddef.h>

#include "symbolize/jit/jitdump.h"
#include "symbolize/jit/perf_map.h"

/* The first that knows an address names it. */
static const struct code_namer_kind *const kinds[CODE_NAMER_COUNT] = {&jitdump_namer, &perf_map_namer};

static void close_member(struct code_namers *namers, size_t index)
{
    if (namers->members[index].state)
        kinds[index]->close(namers->members[index].state);
    namers->members[index] = (struct code_namer){0};
}

void code_namers_open(struct code_namers *namers, const struct process_files *files)
{
    for (size_t i = 0; i < CODE_NAMER_COUNT; i++) {
        if (namers->members[i].is_found || !kinds[i]->open)
            continue;
        close_member(namers, i);
        namers->members[i].state = kinds[i]->open(files);
    }
    namers->is_open = true;
}

bool code_namers_offer(struct code_namers *namers, int *fd, const char *path)
{
    for (size_t i = 0; i < CODE_NAMER_COUNT; i++) {
        void *state = kinds[i]->open_mapped ? kinds[i]->open_mapped(fd, path) : NULL;
        if (!state)
            continue;
        close_member(namers, i);
        namers->members[i] = (struct code_namer){state, true};
        return namers->has_source = true;
    }
    return false;
}

void code_namers_deinit(struct code_namers *namers)
{
    for (size_t i = 0; i < CODE_NAMER_COUNT; i++)
        close_member(namers, i);
    *namers = (struct code_namers){0};
}

void code_namers_refresh(struct code_namers *namers)
{
    for (size_t i = 0; i < CODE_NAMER_COUNT; i++) {
        struct code_namer *namer = &namers->members[i];
        namer->is_found = namer->state && kinds[i]->refresh(namer->state);
        namers->has_source |= namer->is_found;
    }
}

bool code_namers_have_times(const struct code_namers *namers)
{
    for (size_t i = 0; i < CODE_NAMER_COUNT; i++)
        if (kinds[i]->has_times && namers->members[i].is_found)
            return true;
    return false;
}

const char *code_namers_find(const struct code_namers *namers, uint64_t runtime_address, uint64_t ts_ns)
{
    const char *name = NULL;
    for (size_t i = 0; !name && i < CODE_NAMER_COUNT; i++)
        name = namers->members[i].state ? kinds[i]->find(namers->members[i].state, runtime_address, ts_ns) : NULL;
    return name;
}
