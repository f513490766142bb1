/* The half of lock_finder.h that starts from variables and addresses rather than from a name. */
#include <inttypes.h>

#include "base/memory.h"
#include "symbolize/locks/findings.h"
#include "symbolize/locks/protocol.h"

static void list_variable(const image_list *images, const struct image *image, const struct variable *variable,
                          pid_t tid, lock_list *locks)
{
    const GElf_Phdr *segment = module_data_segment(image->index->module, variable->elf_address);
    struct object object;
    if (variable->size < MUTEX_SIZE || !segment || !(segment->p_flags & PF_W) ||
        !images_locate(images, image, variable, &object))
        return;

    struct lock guess;
    if (object.type.catalog) {
        search_object(&object, &(struct search){.limit = MAX_LOCKS_PER_NAME, .needs_owner = true}, locks);
    } else if (!variable->is_rust_symbol && lock_from_contents(tid, object.runtime_address, variable->size, &guess)) {
        guess.name = must_strdup(variable->name);
        ARRAY_PUSH(locks, guess);
    }
}

void lock_list_globals(struct lock_finder *finder, const struct address_space *space, pid_t tid, lock_list *locks)
{
    AUTO_FREE image_list images = images_list(finder, space);
    if (images_use_musl(&images))
        return;
    struct findings findings = {0};
    ARRAY_EACH(image, &images) {
        if (image->is_runtime)
            continue;
        const variable_list *variables = variable_index_all(image->index);
        ARRAY_EACH(variable, variables) {
            list_variable(&images, image, variable, tid, &findings.locks);
            findings_attribute(&findings, image, variable);
        }
    }
    findings_deliver(&findings, locks);
}

char *lock_name_at(struct lock_finder *finder, const struct address_space *space, uint64_t runtime_address)
{
    AUTO_FREE image_list images = images_list(finder, space);
    const struct image *image;
    const struct variable *variable = images_variable_at(&images, runtime_address, &image);
    struct object object;
    if (!variable || !images_locate(&images, image, variable, &object))
        return address_as_name(runtime_address);

    CLEANUP(lock_list_deinit) lock_list found = {0};
    search_object(&object, &(struct search){.limit = 1, .runtime_address = runtime_address}, &found);
    if (found.count)
        return TAKE_POINTER(found.items->name);
    uint64_t offset = runtime_address - object.runtime_address;
    return offset ? must_format("%s+0x%" PRIx64, variable->name, offset) : must_strdup(variable->name);
}
