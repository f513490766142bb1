#include "profile/analysis/stats.h"
#include "profile/names/frame_names.h"
#include "shown.h"
#include "support/scratch.h"

static const char *describe(const function_list *functions)
{
    const char *text = "";
    ARRAY_EACH(function, functions) {
        text = scratch_format("%s%s %g/%g, ", text, function->name, function->self, function->total);
    }
    return text;
}

Test(stats, recursion_counts_once_in_totals_and_in_calls)
{
    PROFILE profile;
    sketch_init(&profile);
    sketch_sample(&profile, "main|walk|visit|walk|visit|walk", 5);
    sketch_sample(&profile, "main|walk|walk|inline:print", 2);
    sketch_sample(&profile, "", 1);
    sketch_stack(&profile, "main|never_sampled");
    CLEANUP(stats_deinit) struct stats stats;
    stats_init(&stats, &profile, false);
    cr_assert_str_eq(describe(&stats.functions), "walk 5/7, print 2/2, [unknown] 1/1, main 0/7, visit 0/5, ");
    AUTO_FREE function_list callers = stats_callers(&stats, stats.functions.items[0].id);
    AUTO_FREE function_list callees = stats_callees(&stats, stats.functions.items[0].id);
    cr_assert_str_eq(describe(&callers), "main 0/7, visit 0/5, walk 0/2, ");
    cr_assert_str_eq(describe(&callees), "visit 0/5, print 0/2, walk 0/2, ");
}

Test(stats, the_lines_of_a_python_function_are_one_row_whether_recorded_or_imported)
{
    PROFILE profile;
    sketch_init(&profile);
    struct frame frame = {
        .kind = FRAME_INTERPRETED, .language = LANGUAGE_PYTHON, .name = profile_add_string(&profile, "total")};
    frame.file = profile_add_string(&profile, "/shop/cart.py");
    for (frame.line = 1; frame.line <= 2; frame.line++) {
        uint32_t stack = profile_add_stack(&profile, STACK_EMPTY, profile_add_frame(&profile, &frame));
        profile_add_sample(&profile, &(struct sample){.stack = stack, .weight = 1});
    }
    sketch_sample(&profile, "lib:total (cart.py:30)", 1);
    CLEANUP(stats_deinit) struct stats stats;
    stats_init(&stats, &profile, false);
    cr_assert_str_eq(describe(&stats.functions), "total (cart.py) 3/3, ");
}

static double weight_with(const struct profile *profile, const char *name)
{
    CLEANUP(frame_names_deinit) struct frame_names names;
    frame_names_init(&names, profile);
    double weight = 0;
    ARRAY_EACH(sample, &profile->samples) {
        bool has_it = sample->stack == STACK_EMPTY && strcmp(name, FRAME_NAME_UNKNOWN) == 0;
        for (uint32_t stack = sample->stack; stack != STACK_EMPTY; stack = profile->stacks.items[stack].caller) {
            AUTO_FREE char *text =
                frame_names_text(&names, profile->stacks.items[stack].frame, &(struct view_options){0});
            has_it |= strcmp(text, name) == 0;
        }
        weight += has_it * sample->weight;
    }
    return weight;
}

Test(stats, totals_agree_with_a_search_of_each_sample_and_selves_add_up)
{
    for (uint64_t seed = 1; seed <= 10; seed++) {
        PROFILE profile;
        sketch_init(&profile);
        sketch_random(&profile, seed, 100, seed % 2);
        CLEANUP(stats_deinit) struct stats stats;
        stats_init(&stats, &profile, false);
        double selves = 0;
        ARRAY_EACH(function, &stats.functions) {
            cr_assert_eq(function->total, weight_with(&profile, function->name), "%s", function->name);
            selves += function->self;
        }
        cr_assert_eq(selves, profile_total_weight(&profile));
    }
}
