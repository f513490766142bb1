#include <criterion/criterion.h>
#include <string.h>

#include "base/memory.h"
#include "profile/analysis/view.h"
#include "sketch/sketch.h"
#include "support/scratch.h"

/* Each node in order, as "DEPTH:TEXT SELF/TOTAL". */
static const char *outline(const struct profile *profile, struct view_options options)
{
    CLEANUP(view_deinit) struct view view;
    view_init(&view, profile, &options);
    const char *text = "";
    for (uint32_t i = 1; i < view.nodes.count; i++) {
        const struct view_node *node = &view.nodes.items[i];
        text = scratch_format("%s%s%u:%s %g/%g", text, i > 1 ? ", " : "", node->depth, view_node_label(&view, i)->text,
                              node->self, node->total);
    }
    return text;
}

Test(view, sorts_children_by_name_and_adds_weights_up)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    sketch_sample(&profile, "main|write|kernel:sys_write", 3);
    sketch_sample(&profile, "main|parse", 2);
    sketch_sample(&profile, "main", 1);
    sketch_stack(&profile, "main|never_sampled");
    cr_assert_str_eq(outline(&profile, (struct view_options){0}),
                     "1:main 1/6, 2:parse 2/2, 2:write 0/3, 3:sys_write_[k] 3/3");
}

Test(view, splits_a_function_by_line_only_when_asked)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    sketch_sample(&profile, "main|lib:read", 1);
    struct frame frame = *profile_frame(&profile, 0);
    frame.line = 13;
    uint32_t stack = profile_add_stack(&profile, STACK_EMPTY, profile_add_frame(&profile, &frame));
    profile_add_sample(&profile, &(struct sample){.weight = 2, .stack = stack});
    cr_assert_str_eq(outline(&profile, (struct view_options){0}), "1:main 2/3, 2:read 1/1");
    cr_assert_str_eq(outline(&profile, (struct view_options){.by_line = true}),
                     "1:main (shop.c:12) 0/1, 2:read 1/1, 1:main (shop.c:13) 2/2");
}

Test(view, shows_python_frames_by_line_unless_asked_to_merge_them)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    struct frame frame = {.kind = FRAME_INTERPRETED, .language = LANGUAGE_PYTHON, .function_line = 3};
    frame.name = profile_add_string(&profile, "Cart.total");
    frame.file = profile_add_string(&profile, "/app/cart.py");
    for (frame.line = 4; frame.line <= 5; frame.line++) {
        uint32_t stack = profile_add_stack(&profile, STACK_EMPTY, profile_add_frame(&profile, &frame));
        profile_add_sample(&profile, &(struct sample){.weight = 1, .stack = stack});
    }
    cr_assert_str_eq(outline(&profile, (struct view_options){0}),
                     "1:Cart.total (cart.py:4) 1/1, 1:Cart.total (cart.py:5) 1/1");
    cr_assert_str_eq(outline(&profile, (struct view_options){.by_function = true, .by_line = true}),
                     "1:Cart.total (cart.py:3) 2/2");
    cr_assert_str_eq(outline(&profile, (struct view_options){.hides_lines = true, .has_full_paths = true}),
                     "1:Cart.total (/app/cart.py) 2/2");
}

Test(view, keeps_process_and_thread_roots_first_even_when_reversed)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    sketch_sample(&profile, "main|spin", 1);
    sketch_sample_at(&profile, sketch_thread(&profile, 7, 8, "io"), 0, "main|spin", 2);
    cr_assert_str_eq(outline(&profile, (struct view_options){.by_process = true}),
                     "1:[process shop (7)] 0/3, 2:main 0/3, 3:spin 3/3");
    cr_assert_str_eq(outline(&profile, (struct view_options){.by_process = true, .by_thread = true, .reverse = true}),
                     "1:[process shop (7)] 0/3, 2:[thread io (8)] 0/2, 3:spin 0/2, 4:main 2/2, "
                     "2:[thread main (7)] 0/1, 3:spin 0/1, 4:main 1/1");
}

Test(view, calls_a_sample_without_frames_unknown)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    sketch_sample(&profile, "", 4);
    cr_assert_str_eq(outline(&profile, (struct view_options){0}), "1:[unknown] 4/4");
}

Test(view, marks_a_node_inlined_only_if_all_of_its_calls_are)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    sketch_sample(&profile, "inline:mixed|inline:small", 1);
    sketch_sample(&profile, "mixed", 1);
    CLEANUP(view_deinit) struct view view;
    view_init(&view, &profile, &(struct view_options){0});
    cr_assert_eq(view.nodes.count, 3);
    cr_assert_not(view_node_label(&view, 1)->is_inlined);
    cr_assert(view_node_label(&view, 2)->is_inlined);
}

Test(view, takes_a_stack_of_any_depth)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    uint32_t stack = STACK_EMPTY, frame = profile_add_marker(&profile, "[again]");
    for (int i = 0; i < 200000; i++)
        stack = profile_add_stack(&profile, stack, frame);
    profile_add_sample(&profile, &(struct sample){.weight = 1, .stack = stack});
    for (int reverse = 0; reverse < 2; reverse++) {
        CLEANUP(view_deinit) struct view view;
        view_init(&view, &profile, &(struct view_options){.reverse = reverse});
        cr_assert_eq(view.max_depth, 200000);
        cr_assert_eq(view.sample_nodes[0], 200000);
    }
}

static void assert_path_is_stack(const struct view *view, const struct profile *profile, size_t sample)
{
    uint32_t node = view->sample_nodes[sample], stack = profile->samples.items[sample].stack;
    if (stack == STACK_EMPTY)
        node = view->nodes.items[node].parent;
    for (; stack != STACK_EMPTY; stack = profile->stacks.items[stack].caller, node = view->nodes.items[node].parent) {
        const struct frame *frame = profile_frame(profile, profile->stacks.items[stack].frame);
        const char *name = profile_string(profile, frame->name), *ending = frame->kind == FRAME_KERNEL ? "_[k]" : "";
        if (frame->kind == FRAME_LIBRARY)
            ending = " (libc.so.6)";
        AUTO_FREE char *expected = must_format("%s%s", name, ending);
        cr_assert_str_eq(view_node_label(view, node)->text, expected);
    }
    int tid = profile->threads.items[profile->samples.items[sample].thread].tid;
    cr_assert_str_eq(view_node_label(view, node)->text, scratch_format("[thread worker (%d)]", tid));
}

Test(view, is_a_sorted_tree_that_holds_each_random_sample_at_its_own_stack)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    sketch_random(&profile, 1, 500, false);
    CLEANUP(view_deinit) struct view view;
    view_init(&view, &profile, &(struct view_options){.by_thread = true});
    const struct view_node *nodes = view.nodes.items;
    cr_assert_eq(nodes[VIEW_ROOT].total, profile_total_weight(&profile));
    for (size_t i = 0; i < profile.samples.count; i++)
        assert_path_is_stack(&view, &profile, i);
    for (uint32_t i = 0; i < view.nodes.count; i++) {
        double total = nodes[i].self;
        const char *previous = "";
        for (uint32_t child = i + 1; child < nodes[i].end; child = nodes[child].end) {
            cr_assert(nodes[child].parent == i && strcmp(previous, view_node_label(&view, child)->text) < 0);
            previous = view_node_label(&view, child)->text;
            total += nodes[child].total;
        }
        cr_assert_eq(nodes[i].total, total);
    }
}

Test(view, ends_a_sample_that_was_not_running_in_its_state)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    uint32_t cache = sketch_lock(&profile, "cache");
    for (int round = 0; round < 3; round++) {
        sketch_sample(&profile, "main|get", 1);
        sketch_sample_like(&profile, "main|get", (struct sample){.state = THREAD_RUNNABLE});
        sketch_sample_like(&profile, "main|get", (struct sample){.state = THREAD_SLEEPING, .waits_for = cache});
    }
    cr_assert_str_eq(outline(&profile, (struct view_options){0}), "1:main 0/9, 2:get 9/9");
    profile.mode = MODE_WALL;
    cr_assert_str_eq(outline(&profile, (struct view_options){0}),
                     "1:main 0/9, 2:get 3/9, 3:[runnable] 3/3, 3:[waiting for cache] 3/3");
    cr_assert_str_eq(outline(&profile, (struct view_options){.reverse = true}),
                     "1:[runnable] 0/3, 2:get 0/3, 3:main 3/3, 1:[waiting for cache] 0/3, 2:get 0/3, 3:main 3/3, "
                     "1:get 0/3, 2:main 3/3");
}

Test(view, puts_the_lock_before_every_other_root_even_when_reversed)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    profile.mode = MODE_WALL;
    profile.lock_role = LOCK_ROLE_HOLDER;
    uint32_t a = sketch_lock(&profile, "a"), b = sketch_lock(&profile, "b");
    for (int round = 0; round < 3; round++) {
        sketch_sample_like(&profile, "put", (struct sample){.lock = b, .state = THREAD_DISK});
        sketch_sample_like(&profile, "put", (struct sample){.lock = a});
    }
    cr_assert_str_eq(outline(&profile, (struct view_options){0}),
                     "1:[lock a] 0/3, 2:put 3/3, 1:[lock b] 0/3, 2:put 0/3, 3:[disk] 3/3");
    cr_assert_str_eq(outline(&profile, (struct view_options){.by_thread = true, .reverse = true}),
                     "1:[lock a] 0/3, 2:[thread main (7)] 0/3, 3:put 3/3, "
                     "1:[lock b] 0/3, 2:[thread main (7)] 0/3, 3:[disk] 0/3, 4:put 3/3");
}

/* Each of `depth` nested calls has a sample. */
static void nest_init(struct profile *profile, int depth)
{
    sketch_init(profile);
    uint32_t stack = STACK_EMPTY, frame = profile_add_marker(profile, "[again]");
    for (int i = 0; i < depth; i++) {
        stack = profile_add_stack(profile, stack, frame);
        profile_add_sample(profile, &(struct sample){.weight = 1, .stack = stack});
    }
}

Test(view, reversed_cuts_and_counts_stacks_only_if_they_would_square_its_size)
{
    CLEANUP(profile_deinit) struct profile profile;
    nest_init(&profile, 5000);
    cr_assert_eq(view_cut_weight(&profile), 0);
    profile_deinit(&profile);

    nest_init(&profile, 50000);
    CLEANUP(view_deinit) struct view view;
    view_init(&view, &profile, &(struct view_options){.reverse = true});
    const struct view_node *last = &view.nodes.items[view.nodes.count - 1];
    cr_assert_str_eq(view.labels.items[last->label].text, FRAME_NAME_TRUNCATED);
    cr_assert(last->depth == VIEW_CUT_DEPTH + 1 && last->self == 50000 - VIEW_CUT_DEPTH);
    cr_assert(view.cut_weight == last->self && view.nodes.items[VIEW_ROOT].total == 50000);
}
