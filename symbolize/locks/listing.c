/* The part of lock_finder.h that starts from variables rather than from a name. */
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
