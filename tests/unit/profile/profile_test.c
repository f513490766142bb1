#include <criterion/criterion.h>
#include <string.h>

#include "base/memory.h"
#include "profile/names/identity.h"
#include "sketch/sketch.h"

Test(profile, equal_stacks_have_one_id_and_share_their_callers)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    uint32_t parse = sketch_stack(&profile, "main|parse"), print = sketch_stack(&profile, "main|print");
    cr_assert_eq(sketch_stack(&profile, "main|parse"), parse);
    cr_assert_neq(parse, print);
    cr_assert_eq(profile.stacks.items[parse].caller, profile.stacks.items[print].caller);
}

Test(profile, without_a_timeline_does_not_grow_with_repeated_samples)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, false);
    uint32_t threads[] = {sketch_thread(&profile, 1, 1, "a"), sketch_thread(&profile, 1, 2, "b")};
    for (int i = 0; i < 1000; i++)
        sketch_sample_at(&profile, threads[i % 2], i, "main|spin", 2);
    cr_assert_eq(profile.samples.count, 2);
    cr_assert_eq(profile_total_weight(&profile), 2000);
}

Test(profile, keeps_a_repeated_note_once)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    profile_add_note(&profile, "install %s", "libc6-dbg");
    profile_add_note(&profile, "install libc6-dbg");
    cr_assert_eq(profile.notes.count, 1);
    cr_assert_str_eq(profile_string(&profile, profile.notes.items[0]), "install libc6-dbg");
}

Test(profile, a_name_of_millions_of_digits_is_identified_promptly, .timeout = 20)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    AUTO_FREE char *name = must_format("%0*d", 2000000, 0);
    struct frame frame = {.name = profile_add_string(&profile, name), .kind = FRAME_IMPORTED};
    AUTO_FREE char *identity = identity_of_frame(&profile, &frame);
    cr_assert(strcmp(identity, name) == 0);
}
