#include "profile/names/identity_names.h"

#include "base/memory.h"
#include "base/text.h"
#include "profile/names/checkout.h"
#include "profile/names/identity_parts.h"
#include "profile/names/place.h"

void identity_names_add(struct identity_names *set, const char *identity)
{
    interner_add_text(&set->identities, identity);
}

void identity_names_add_sum(struct identity_names *set, const struct profile *sum)
{
    for (uint32_t id = 0; id < interner_count(&sum->frames); id++)
        identity_names_add(set, profile_string(sum, profile_frame(sum, id)->name));
}

void identity_names_set(struct identity_names *set, uint32_t id, const char *name)
{
    if (strcmp(name, interner_get(&set->identities, id)) != 0)
        map_put(&set->names, id, interner_add_text(&set->strings, name) + UINT64_C(1));
}

static const char *below(const char *folder, const char *path)
{
    size_t length = strlen(folder);
    return length > 1 && strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

static char *portable_path(const struct checkout_roots *roots, const char *folder, const char *path)
{
    if (*path != '/')
        return must_strdup(path);
    return below(folder, path) ? must_format("./%s", below(folder, path))
                               : must_format("../%s", checkout_roots_strip(roots, path));
}

void identity_names_make_portable(struct identity_names *set, const char *folder)
{
    AUTO_FREE char *printable = text_printable(folder);
    AUTO_FREE char *home = place_normalize(printable);
    CLEANUP(checkout_roots_deinit) struct checkout_roots files = {0};
    CLEANUP(checkout_roots_deinit) struct checkout_roots modules = {0};
    for (uint32_t id = 0; id < interner_count(&set->identities); id++) {
        CLEANUP(identity_parts_deinit)
        struct identity_parts parts = identity_parts_read(interner_get(&set->identities, id));
        if (!below(home, parts.file))
            checkout_roots_add(&files, parts.file);
        if (!below(home, parts.module))
            checkout_roots_add(&modules, parts.module);
    }
    for (uint32_t id = 0; id < interner_count(&set->identities); id++) {
        CLEANUP(identity_parts_deinit)
        struct identity_parts parts = identity_parts_read(interner_get(&set->identities, id));
        AUTO_FREE char *file = portable_path(&files, home, parts.file);
        AUTO_FREE char *module = portable_path(&modules, home, parts.module);
        AUTO_FREE char *name = identity_parts_write(parts.name, file, module);
        identity_names_set(set, id, name);
    }
}

const char *identity_names_get(const struct identity_names *set, const char *identity)
{
    uint32_t id;
    uint64_t name = interner_find(&set->identities, identity, strlen(identity), &id) ? map_get(&set->names, id) : 0;
    return name ? interner_get(&set->strings, (uint32_t)name - 1) : identity;
}

void identity_names_apply(const struct identity_names *set, struct profile *sum)
{
    if (!set->names.count)
        return;
    CLEANUP(interner_deinit) struct interner frames = TAKE_VALUE(sum->frames, (struct interner){0});
    AUTO_FREE uint32_t *new_frames = must_alloc((interner_count(&frames) + 1) * sizeof *new_frames);
    for (uint32_t id = 0; id < interner_count(&frames); id++) {
        struct frame frame = *(const struct frame *)interner_get(&frames, id);
        frame.name = profile_add_string(sum, identity_names_get(set, profile_string(sum, frame.name)));
        new_frames[id] = profile_add_frame(sum, &frame);
    }
    /* A stack's new id is at most its old one, so none is overwritten before it has been read. */
    size_t stack_count = TAKE_VALUE(sum->stacks.count, 1), sample_count;
    map_deinit(&sum->stack_ids);
    AUTO_FREE uint32_t *new_stacks = must_zalloc(stack_count * sizeof *new_stacks);
    for (size_t id = STACK_EMPTY + 1; id < stack_count; id++) {
        struct stack_node node = sum->stacks.items[id];
        new_stacks[id] = profile_add_stack(sum, new_stacks[node.caller], new_frames[node.frame]);
    }
    AUTO_FREE struct sample *samples = profile_take_samples(sum, &sample_count);
    for (size_t i = 0; i < sample_count; i++) {
        samples[i].stack = new_stacks[samples[i].stack];
        profile_add_sample(sum, &samples[i]);
    }
}

void identity_names_deinit(struct identity_names *set)
{
    interner_deinit(&set->identities);
    interner_deinit(&set->strings);
    map_deinit(&set->names);
}
