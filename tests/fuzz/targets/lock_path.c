/* The name of a lock, looked for in a library that this process has loaded. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "fuzz/targets/target.h"
#include "symbolize/locks/lock_finder.h"

#define LIBRARY FIXTURE_DIR "/globals.so"

static const struct address_space *loaded_library(void)
{
    static struct module_set modules;
    static struct address_space space;
    if (space.mappings.count)
        return &space;
    struct link_map *library = dlopen(LIBRARY, RTLD_NOW);
    struct module *module = module_set_add(&modules, file_open(O_RDONLY, LIBRARY), -1, LIBRARY);
    FUZZ_REQUIRE(library && module);
    address_space_map(&space, &(struct mapping){library->l_addr, library->l_addr + 1, module, library->l_addr, 0});
    return &space;
}

static bool run(const uint8_t *data, size_t size)
{
    AUTO_FREE char *name = must_strndup(size ? (const char *)data : "", size);
    CLEANUP(lock_list_deinit) lock_list locks = {0};
    struct lock_finder *finder = lock_finder_new();
    bool was_found = fuzz_succeeded(lock_resolve(finder, loaded_library(), getpid(), name, &locks, &(bool){false}));
    FUZZ_REQUIRE(!was_found || locks.count);
    ARRAY_EACH(lock, &locks) {
        FUZZ_REQUIRE(*lock->name);
        free(lock_name_at(finder, loaded_library(), lock->runtime_address, lock->kind, &(bool){false}));
    }
    lock_finder_free(finder);
    return was_found;
}

static void make_seeds(fuzz_seeds *seeds)
{
    static const char *const names[] = {"db_mutex",     "server.cache->mu",           "shards[3].mu", "shards[*].mu",
                                        "server.table", "server.self->grid[1][*].mu", "d?_*"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        fuzz_add_text(seeds, names[i]);
}

const struct fuzz_target lock_path_target = {"lock_path", run, make_seeds};
