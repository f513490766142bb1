#include "target.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "sampler/target/maps.h"
#include "support/scratch.h"
#include "symbolize/names/names.h"

static void map_modules(struct target *target)
{
    struct maps maps;
    cr_assert(maps_read(target->process.pid, &maps));
    ARRAY_EACH(entry, &maps.entries) {
        if (!entry->is_executable || entry->path[0] != '/')
            continue;
        struct mapping mapping = {.start = entry->start, .end = entry->end};
        mapping.module = module_set_add(&target->modules, open(entry->path, O_RDONLY | O_CLOEXEC), -1, entry->path);
        cr_assert(mapping.module);
        cr_assert(
            elf_file_load_bias(mapping.module->file, entry->start, entry->end, entry->file_offset, &mapping.load_bias));
        address_space_map(&target->space, &mapping);
    }
    maps_deinit(&maps);
}

struct target target_start(const char *fixture)
{
    static const struct debug_search usual_places = {0};
    const char *path = scratch_format(FIXTURE_DIR "/%s", fixture);
    if (access(path, X_OK) != 0)
        cr_skip_test("the compiler of the fixture '%s' is not installed", fixture);
    struct target target = {.process = process_start(ARGV(path)), .finder = lock_finder_new()};
    process_await_output(&target.process, "ready");
    target.truth = scratch_read(scratch_format("/proc/self/fd/%d", target.process.out_fd));
    target.modules = (struct module_set){.debug_search = usual_places};
    map_modules(&target);
    return target;
}

void target_stop(struct target *target)
{
    kill(target->process.pid, SIGKILL);
    process_finish(&target->process);
    lock_list_deinit(&target->locks);
    lock_finder_free(target->finder);
    address_space_deinit(&target->space);
    module_set_deinit(&target->modules);
}

uint64_t target_truth(const struct target *target, const char *name)
{
    const char *label = scratch_format("=%s ", name), *line = strstr(target->truth, label);
    cr_assert(line, "the fixture did not print %s", name);
    return strtoull(line + strlen(label), NULL, 16);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct lock *)a)->name, ((const struct lock *)b)->name);
}

static const char *join_names(lock_list *locks)
{
    ARRAY_SORT(locks, compare_names);
    const char *names = "";
    ARRAY_EACH(lock, locks)
        names = scratch_format("%s%s%s", names, *names ? " " : "", lock->name);
    return names;
}

static struct error *ask(struct target *target, const char *name)
{
    lock_list_deinit(&target->locks);
    return lock_resolve(target->finder, &target->space, target->process.pid, name, &target->locks, &target->may_move);
}

const char *target_resolve(struct target *target, const char *name)
{
    struct error *error = ask(target, name);
    cr_assert(!error, "%s: %s", name, error ? error->message : "");
    return join_names(&target->locks);
}

const char *target_list(struct target *target)
{
    lock_list_deinit(&target->locks);
    lock_list_globals(target->finder, &target->space, target->process.pid, &target->locks);
    return scratch_format(" %s ", join_names(&target->locks));
}

struct lock assert_finds(struct target *target, const char *name, const char *true_name, enum lock_kind kind)
{
    const char *found = target_resolve(target, name);
    cr_assert(strcmp(found, true_name) == 0, "%s gave %s, not %s", name, found, true_name);
    struct lock lock = target->locks.items[0];
    cr_assert_eq(lock.runtime_address, target_truth(target, true_name), "%s is at the wrong address", name);
    cr_assert_eq(lock.kind, kind, "%s is of the wrong kind", name);
    return lock;
}

void assert_refuses(struct target *target, const char *name, int code, const char *text)
{
    struct error *error = ask(target, name);
    cr_assert(error, "%s was accepted", name);
    const char *said = scratch_format("%s\n%s", error->message, error->hint ? error->hint : "");
    cr_assert(error->code == code && strstr(said, text), "%s gave code %d: %s", name, error->code, said);
    cr_assert_eq(target->locks.count, 0);
    error_free(error);
}
