#include "sampler/sources/probes/probed_process.h"

#include <errno.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"

enum {
    MAX_FUNCTIONS = 1000,
    MAX_GROUP_LINKS = 256,
};

struct group {
    link_list links;
    bool is_placed, is_dropped;
};

static struct group *find_group(struct probed_process *process, uint32_t id)
{
    return map_get_or_zalloc(&process->groups, id, sizeof(struct group));
}

void probed_process_add_file(struct probed_process *process, struct probed_file *file)
{
    if (ARRAY_HAS(&process->files, file))
        return;
    ARRAY_PUSH(&process->files, file);
}

void probed_process_map(struct probed_process *process, struct probed_file *file, const struct mapped_code *code)
{
    struct code_range range = {.start = code->start, .end = code->end, .file = file};
    if (!elf_file_load_bias(file->module->file, code->start, code->end, code->file_offset, &range.load_bias))
        return;
    ARRAY_KEEP(earlier, &process->ranges, earlier->start < range.start || earlier->end > range.end);
    ARRAY_PUSH(&process->ranges, range);
    probed_process_add_file(process, file);
}

void probed_process_inherit(struct probed_process *process, const struct probed_process *parent)
{
    ARRAY_EACH(range, &parent->ranges) {
        ARRAY_PUSH(&process->ranges, *range);
        probed_process_add_file(process, range->file);
    }
    MAP_EACH(entry, &parent->groups) {
        if (((const struct group *)entry->pointer)->is_dropped)
            find_group(process, (uint32_t)entry->key)->is_dropped = true;
    }
}

static void drop_group(struct probed_process *process, uint32_t id)
{
    struct group *group = find_group(process, id);
    group->is_dropped = true;
    links_close(&process->uprobes->links, &group->links);
}

static void drop_function(struct probed_process *process, const struct traced_function *function)
{
    for (enum group_kind kind = 0; kind < GROUP_KIND_COUNT; kind++)
        drop_group(process, group_of(function, kind));
}

static struct error *attach(struct probed_process *process, const struct probed_file *file,
                            const struct traced_function *function, enum group_kind kind, const site_list *sites)
{
    struct group *group = find_group(process, group_of(function, kind));
    if (!sites->count || group->is_dropped)
        return NULL;
    AUTO_FREE site_list with_roles = {0};
    ARRAY_EACH(site, sites) {
        ARRAY_PUSH(&with_roles, (struct site){site->elf_address, site->roles | function->common_roles});
        ARRAY_PUSH(&process->placed, (struct placed_probe){file, site->elf_address, group_of(function, kind)});
    }
    return uprobes_attach(process->uprobes, process->pid, file->module->file, &with_roles, group_of(function, kind),
                          &group->links);
}

/* Says whether it is the first that we hear of it. */
static bool meet_return_site(struct probed_process *process, const struct traced_function *function,
                             const struct probed_file *file, uint64_t elf_address)
{
    const uint64_t key[] = {function->id, (uintptr_t)file, elf_address};
    uint32_t count = interner_count(&process->return_sites);
    return interner_add(&process->return_sites, key, sizeof key) == count;
}

static void place_function(struct probed_process *process, const struct probed_file *file,
                           const struct traced_function *function)
{
    ARRAY_EACH(site, &function->return_sites) {
        meet_return_site(process, function, file, site->elf_address);
    }
    struct error *error = attach(process, file, function, GROUP_RETURN_SITES, &function->return_sites);
    error = error ?: attach(process, file, function, GROUP_CALLEES, &function->exits.callees);
    error = error ?: attach(process, file, function, GROUP_OWN, &function->exits.own);
    if (!error)
        return;
    drop_function(process, function);
    if (error->code != ESRCH && function->kind != FUNCTION_UNWINDER)
        inbox_add_note(process->inbox, "%s is not traced, as %s.%s", function->name, error->message,
                       error->code == EACCES || error->code == EPERM ? " Run as root." : "");
    error_free(error);
}

static void place_file(struct probed_process *process, const struct probed_file *file)
{
    ARRAY_EACH(entry, &file->functions) {
        const struct traced_function *function = *entry;
        struct group *own = find_group(process, group_of(function, GROUP_OWN));
        if (TAKE_VALUE(own->is_placed, true) || own->is_dropped)
            continue;
        process->function_count += function->kind != FUNCTION_UNWINDER;
        if (process->function_count <= MAX_FUNCTIONS || function->kind != FUNCTION_NAMED)
            place_function(process, file, function);
        else
            inbox_add_note(process->inbox,
                           "The patterns match more than %d functions in one process, and the rest are "
                           "not traced.",
                           MAX_FUNCTIONS);
    }
}

bool probed_process_place(struct probed_process *process)
{
    bool has_spans = ARRAY_ANY(file, &process->files, (*file)->has_spans);
    size_t earlier_count = process->function_count;
    for (size_t i = 0; has_spans && i < process->files.count; i++)
        place_file(process, process->files.items[i]);
    return process->function_count > earlier_count;
}

static void explain_drop(const struct probed_process *process, const struct hit *request)
{
    const struct budget_detail *spent = &request->budget;
    const char *name = request->function->name;
    /* The probes on a switch's jump can fire many times in each call. */
    bool is_by_calls = spent->entry_count * 4 >= spent->hit_count;
    double rate = (double)(is_by_calls ? spent->entry_count : spent->hit_count) * (double)NS_PER_S /
                  (double)MAX(spent->elapsed_ns, 1);
    const char *activity = is_by_calls ? "it was called" : "its probes fired";
    if (!spent->is_shared)
        inbox_add_note(process->inbox,
                       "Stopped tracing %s in process %d: %s too often, %.0f times a second. The limit is about %d "
                       "calls a second, after a burst of %d.",
                       name, process->pid, activity, rate, GROUP_HITS_PER_S / 2, BURST_S * GROUP_HITS_PER_S / 2);
    else
        inbox_add_note(process->inbox,
                       "Stopped tracing %s in process %d: %s %.0f times a second, and all traced functions together "
                       "may have only about %d calls a second. Trace fewer.",
                       name, process->pid, activity, rate, PROCESS_HITS_PER_S / 2);
}

/* The return address comes from the target's stack, so it is checked against the code. */
static void probe_return_site(struct probed_process *process, const struct hit *entry)
{
    const struct traced_function *function = entry->function;
    if ((!function->exits.is_blind && !find_group(process, group_of(function, GROUP_CALLEES))->is_dropped) ||
        find_group(process, group_of(function, GROUP_RETURN_SITES))->links.count >= MAX_GROUP_LINKS)
        return;
    uint64_t runtime_address = entry->probe.return_address;
    for (size_t i = process->ranges.count; i-- > 0;) {
        const struct code_range *range = &process->ranges.items[i];
        if (runtime_address < range->start || runtime_address >= range->end)
            continue;
        struct site site = {.elf_address = runtime_address - range->load_bias};
        if (meet_return_site(process, function, range->file, site.elf_address) &&
            arch_is_return_site(range->file->module, site.elf_address))
            error_free(attach(process, range->file, function, GROUP_RETURN_SITES, &(site_list){&site, 1, 1}));
        return;
    }
}

void probed_process_adapt(struct probed_process *process, const struct hit *request)
{
    uint32_t group = request->probe.group;
    if (!(request->probe.roles & ROLE_OVER_BUDGET)) {
        probe_return_site(process, request);
    } else if (group % GROUP_KIND_COUNT != GROUP_OWN || request->function->kind == FUNCTION_UNWINDER) {
        drop_group(process, group);
    } else if (!find_group(process, group)->is_dropped) {
        drop_function(process, request->function);
        explain_drop(process, request);
    }
}

/* When any probe on an instruction goes, the kernel takes the breakpoint out of each process that has none left there.
 * With perf events, it does so by itself at the first hit. */
void probed_process_clear_children(struct probed_process *process)
{
    for (size_t i = 0; process->uprobes->has_multi && i < process->files.count; i++) {
        const struct probed_file *file = process->files.items[i];
        AUTO_FREE site_list sites = {0};
        ARRAY_EACH(probe, &process->placed) {
            if (probe->file == file && !find_group(process, probe->group)->is_dropped)
                ARRAY_PUSH(&sites, (struct site){probe->elf_address, ROLE_IGNORED});
        }
        link_list links = {0};
        if (sites.count)
            error_free(uprobes_attach(process->uprobes, process->pid, file->module->file, &sites, 0, &links));
        links_close(&process->uprobes->links, &links);
    }
}

void probed_process_free(struct probed_process *process)
{
    MAP_EACH(entry, &process->groups) {
        struct group *group = entry->pointer;
        links_close(&process->uprobes->links, &group->links);
        free(group);
    }
    map_deinit(&process->groups);
    interner_deinit(&process->return_sites);
    free(process->placed.items);
    free(process->files.items);
    free(process->ranges.items);
    free(process);
}
