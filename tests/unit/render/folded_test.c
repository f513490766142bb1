#include <criterion/criterion.h>
#include <string.h>

#include "rendering.h"

Test(folded, has_a_line_with_a_whole_count_for_each_stack)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    cr_assert_str_eq(render_text(&profile, "a.folded", (struct render_options){0}), "");
    sketch_sample(&profile, "main|lib:write|kernel:sys_write", 123456789012);
    sketch_sample(&profile, "main|inline:parse", 2);
    sketch_sample(&profile, "main|parse", 3);
    sketch_sample(&profile, "main", 1);
    cr_assert_str_eq(render_text(&profile, "a.folded", (struct render_options){0}),
                     "main 1\nmain;parse 5\nmain;write;sys_write_[k] 123456789012\n");
}

Test(folded, keeps_any_name_one_frame_on_one_line)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    sketch_sample(&profile, "a;b\nc\xff", 1);
    cr_assert_str_eq(render_text(&profile, "a.folded", (struct render_options){0}), "a\\x3bb\\x0ac\\xff 1\n");
}

Test(folded, is_in_byte_order_and_loses_no_weight_for_random_stacks)
{
    for (uint64_t seed = 1; seed <= 5; seed++) {
        CLEANUP(profile_deinit) struct profile profile;
        sketch_init(&profile);
        sketch_random(&profile, seed, 500, false);
        AUTO_FREE char *text = must_strdup(render_text(&profile, "a.folded", (struct render_options){0}));
        const char *previous = "";
        double total = 0;
        char *rest = NULL;
        for (char *line = strtok_r(text, "\n", &rest); line; previous = line, line = strtok_r(NULL, "\n", &rest)) {
            cr_assert_lt(strcmp(previous, line), 0, "'%s' is before '%s'", previous, line);
            total += strtod(strrchr(line, ' '), NULL);
        }
        cr_assert_eq(total, profile_total_weight(&profile));
    }
}

Test(folded, keeps_fractions_without_exponents)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init_imported(&profile, "samples", false);
    sketch_sample(&profile, "imported:a", 0.1);
    sketch_sample(&profile, "imported:a", 0.2);
    sketch_sample(&profile, "imported:b", 0.0000125);
    cr_assert_str_eq(render_text(&profile, "a.folded", (struct render_options){0}), "a 0.3\nb 0.0000125\n");
}

Test(folded, has_process_roots_when_the_profile_asks_for_them)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    profile.has_process_roots = true;
    sketch_sample(&profile, "a", 1);
    cr_assert_str_eq(render_text(&profile, "a.folded", (struct render_options){0}), "[process shop (7)];a 1\n");
}
