#include "symbolize/locks/places.h"

#include <errno.h>
#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "profile/analysis/holds.h"
#include "symbolize/locks/findings.h"
#include "symbolize/locks/path.h"
#include "symbolize/locks/protocol.h"
#include "symbolize/locks/refusal.h"

#define OFFSET_MARK "+0x"

enum {
    MAX_OFFSET_DIGITS = 16
};

bool place_is_named(const char *name)
{
    const char *plus = strrchr(name, '+');
    if (!plus || plus == name || !text_starts_with(plus, OFFSET_MARK))
        return false;
    const char *digits = plus + strlen(OFFSET_MARK);
    return *digits && strlen(digits) <= MAX_OFFSET_DIGITS && !digits[strspn(digits, "0123456789abcdefABCDEF")];
}

struct error *place_resolve(const image_list *images, const char *name, uint64_t *runtime_address)
{
    const char *plus = strrchr(name, '+');
    AUTO_FREE char *base = must_strndup(name, (size_t)(plus - name));
    uint64_t offset = strtoull(plus + 1, NULL, 16);
    ARRAY_EACH(image, images) {
        if (strcmp(image_file_name(image), base) != 0)
            continue;
        *runtime_address = image->load_bias + offset;
        if (module_data_segment(image->index->module, offset))
            return NULL;
        return error_hint(refusal(EINVAL, "%s has nothing at the offset 0x%" PRIx64, base, offset),
                          "Offsets change when a program is built again.");
    }
    bool has_base = false;
    ARRAY_EACH(image, images) {
        const variable_list *variables = variable_index_all(image->index);
        ARRAY_EACH(variable, variables) {
            struct object object;
            if (strcmp(variable->name, base) != 0 || !images_locate(images, image, variable, &object))
                continue;
            has_base = true;
            *runtime_address = object.runtime_address + offset;
            if (offset < variable->size)
                return NULL;
        }
    }
    return has_base ? refusal(EINVAL, "%s ends before the offset 0x%" PRIx64, base, offset)
                    : refusal(ENOENT, "no module, and no global or static variable, is named %s", base);
}

bool place_may_have_futex(const struct variable *variable, const struct object *object, bool uses_musl)
{
    if (variable->size == sizeof(uint32_t))
        return true;
    if (object->type.catalog)
        return variable->is_rust_symbol && type_is_struct(object->type);
    return variable->size > sizeof(uint32_t) &&
           (variable->is_rust_symbol || uses_musl || variable->size == SEMAPHORE_SIZE);
}

char *lock_name_at(struct lock_finder *finder, const struct address_space *space, uint64_t runtime_address,
                   enum lock_kind kind, bool *has_symbol)
{
    AUTO_FREE image_list images = images_list(finder, space);
    const struct image *image = NULL;
    const struct variable *variable = images_variable_at(&images, runtime_address, &image);
    struct object object;
    *has_symbol = variable && images_locate(&images, image, variable, &object);
    if (!*has_symbol)
        return image ? must_format("%s" OFFSET_MARK "%" PRIx64, image_file_name(image),
                                   runtime_address - image->load_bias)
                     : address_as_name(runtime_address);

    CLEANUP(lock_list_deinit) lock_list found = {0};
    search_object(&object, &(struct search){.limit = 1, .runtime_address = runtime_address}, &found);
    if (found.count)
        return TAKE_POINTER(found.items->name);
    /* Without an offset, the name must be one that lock_resolve() accepts. */
    uint64_t offset = runtime_address - object.runtime_address;
    bool has_lock_size = !object.type.catalog && lock_kind_holder(kind) == HOLDER_OWNER_FIELD &&
                         (variable->size == MUTEX_SIZE || variable->size == RWLOCK_SIZE);
    if (!offset && (has_lock_size || place_may_have_futex(variable, &object, images_use_musl(&images))))
        return must_strdup(variable->name);
    return must_format("%s" OFFSET_MARK "%" PRIx64, variable->name, offset);
}

bool lock_name_needs_waiter(const char *name)
{
    static const char *const prefixes[] = {
        LOCK_BY_FUNCTION_PREFIX, SEMAPHORE_BY_FUNCTION_PREFIX, SEMAPHORE_SET_PREFIX, "flock ", "fcntl ", NULL};
    return text_starts_with_any(name, prefixes);
}

bool lock_name_is_only_native(const char *name)
{
    return !strpbrk(name, "'\"") && (strstr(name, "::") || strstr(name, "->") || place_is_named(name) ||
                                     text_starts_with(name, "0x") || text_starts_with(name, LOCK_FUTEX_PREFIX));
}

/* Without the number that tells it from other locks of the same name. A file's path may end like that too. */
static size_t unnumbered_length(const char *name)
{
    const char *mark = strrchr(name, '#');
    return lock_kind_guess(name) != LOCK_FILE && mark && mark[1] && !mark[1 + strspn(mark + 1, "0123456789")]
               ? (size_t)(mark - name)
               : strlen(name);
}

bool lock_name_covers(const char *pattern, const char *name)
{
    AUTO_FREE char *plain_name = lock_name_without_number(name);
    if (!lock_name_needs_waiter(pattern))
        return strcmp(pattern, name) == 0 || name_matches(pattern, name) || name_matches(pattern, plain_name);
    AUTO_FREE char *anchored = must_format("::%s", pattern);
    AUTO_FREE char *printable = text_printable(name);
    return name_matches(anchored, plain_name) || name_matches(anchored, name) || strcmp(pattern, printable) == 0;
}

char *lock_name_without_number(const char *name)
{
    return must_strndup(name, unnumbered_length(name));
}
