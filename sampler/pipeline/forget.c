#include "sampler/pipeline/forget.h"

#include "base/memory.h"

static void forget_module(void *context, const struct module *module)
{
    struct pipeline *pipeline = context;
    namer_forget_module(&pipeline->stacks.namer, module);
    python_namer_forget_module(&pipeline->stacks.python, module);
    lock_finder_forget_module(pipeline->ledger.finder, module);
}

bool pipeline_forget_unused(struct pipeline *pipeline, uint64_t settled_ns)
{
    MAP_EACH(entry, &pipeline->processes) {
        struct process_image *image = entry->pointer;
        process_image_forget_dead_threads(image);
        image_locks_forget_unused(image);
        ARRAY_EACH(mapping, &image->space.mappings) {
            if (mapping->module)
                mapping->module->is_in_use = true;
        }
        if (image->python_module)
            image->python_module->is_in_use = true;
    }
    /* A backend sends code again once it is that old. The second time allows for a capture that was slow in coming. */
    uint64_t code_age_ns = 2 * pipeline->options->recall_ns;
    if (settled_ns > code_age_ns)
        python_namer_forget_code(&pipeline->stacks.python, settled_ns - code_age_ns);
    return module_set_drop_unused(pipeline->modules, forget_module, pipeline) > 0;
}

void pipeline_renumber(struct pipeline *pipeline)
{
    struct profile *profile = pipeline->profile;
    CLEANUP(profile_deinit) struct profile old = *profile;
    profile_init(profile, true);
    profile->start_ns = old.start_ns;
    profile->duration_ns = old.duration_ns;
    profile->wall_start_ns = old.wall_start_ns;
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, &old, profile);
    copier_set_facts(&copier);
    copier_add_notes(&copier);
    copier_add_contents(&copier);
    MAP_EACH(entry, &pipeline->processes) {
        process_image_renumber(entry->pointer, &copier);
        image_locks_renumber(entry->pointer, &copier);
    }
    namer_forget_frames(&pipeline->stacks.namer);
    python_namer_renumber(&pipeline->stacks.python, &copier);
    event_sources_renumber(&pipeline->sources, &copier);
}
