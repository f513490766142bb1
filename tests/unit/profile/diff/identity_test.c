#include <criterion/criterion.h>

#include "base/memory.h"
#include "profile/names/identity.h"
#include "sketch/sketch.h"
#include "support/scratch.h"

struct example {
    enum frame_kind kind;
    const char *name, *file, *identity;
};

static struct frame frame_of(struct profile *profile, const struct example *example)
{
    return (struct frame){.name = profile_add_string(profile, example->name),
                          .file = profile_add_string(profile, example->file),
                          .line = 12,
                          .kind = example->kind,
                          .language = example->kind == FRAME_INTERPRETED ? LANGUAGE_PYTHON : LANGUAGE_NATIVE};
}

static void assert_identities(const struct example *examples, size_t count)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, false);
    for (const struct example *example = examples; example < examples + count; example++) {
        struct frame frame = frame_of(&profile, example);
        const char *identity = scratch_own(identity_of_frame(&profile, &frame));
        cr_assert_str_eq(identity, example->identity);
        /* A snapshot stores identities, and is read back as an import. */
        frame = frame_of(&profile, &(struct example){.kind = FRAME_IMPORTED, .name = identity});
        cr_assert_str_eq(scratch_own(identity_of_frame(&profile, &frame)), identity);
    }
}

Test(identity, drops_what_compilers_add_and_number)
{
    static const struct example examples[] = {
        {FRAME_PROGRAM, "encode.constprop.0.isra.12", "/src/a.c", "encode (/src/a.c)"},
        {FRAME_PROGRAM, "encode.part.3.cold", "", "encode"},
        {FRAME_PROGRAM, "encode.llvm.8123456789", "", "encode"},
        {FRAME_PROGRAM, "ns::encode [clone .isra.0] [clone .cold]", "", "ns::encode"},
        {FRAME_KERNEL, "vfs_read.cold", "", "vfs_read_[k]"},
        {FRAME_IMPORTED, "vfs_read.cold_[k]", "", "vfs_read_[k]"},
        {FRAME_PROGRAM, "run()::{lambda(int)#12}::operator()", "", "run()::{lambda(int)}::operator()"},
        {FRAME_PROGRAM, "run()::$_3::operator()", "", "run()::$_::operator()"},
        {FRAME_PROGRAM, "run()::'lambda2'(int)::operator()", "", "run()::'lambda'(int)::operator()"},
        {FRAME_PROGRAM, "app::parse::h0123456789abcdef", "", "app::parse"},
        {FRAME_PROGRAM, "app[3c1f9a7be2d04856]::parse::{closure#1}", "", "app::parse::{closure}"},
    };
    assert_identities(examples, COUNT_OF(examples));
}

Test(identity, keeps_the_file_and_drops_lines_versions_and_ids)
{
    static const struct example examples[] = {
        {FRAME_INTERPRETED, "Cart.total", "/home/ann/shop/./lib/../cart.py", "Cart.total (/home/ann/shop/cart.py)"},
        {FRAME_IMPORTED, "Cart.total", "/ci/cart.py", "Cart.total (/ci/cart.py)"},
        {FRAME_IMPORTED, "Cart.total (/ci/a (copy)/cart.py:40)", "", "Cart.total (/ci/a (copy)/cart.py)"},
        {FRAME_INTERPRETED, "smile", "/ci/:)/((a.py", "smile (/ci/:]/[[a.py)"},
        {FRAME_INTERPRETED, "get", "/ci/.venv/lib/python3.12/site-packages/flask/app.py",
         "get (site-packages/flask/app.py)"},
        {FRAME_INTERPRETED, "loads", "/usr/lib/python3.11/json/__init__.py", "loads (python3/json/__init__.py)"},
        {FRAME_IMPORTED, "_load (<frozen importlib._bootstrap>:9)", "", "_load (<frozen importlib._bootstrap>)"},
        {FRAME_IMPORTED, "encode (src/a.c:40)", "", "encode (src/a.c)"},
        {FRAME_IMPORTED, "inflate (inflate.c:40, /usr/lib/libz-a1b2c3d4.so.1)", "", "inflate (inflate.c, libz.so)"},
        {FRAME_PROGRAM, "malloc", "./malloc/malloc.c", "malloc (malloc/malloc.c)"},
        {FRAME_PROGRAM, "shop-1.2+0x51c0", "", "[program]"},
        {FRAME_IMPORTED, "shop.socket+0x40", "", "[program]"},
        {FRAME_LIBRARY, "libz.so.1.2.13+0x51c0", "", "[libz.so]"},
        {FRAME_LIBRARY, "[vdso]+0x7c0", "", "[vdso]"},
        {FRAME_MARKER, "[thread worker (4121)]", "", "[thread worker]"},
    };
    assert_identities(examples, COUNT_OF(examples));
}

Test(identity, keeps_what_the_programmer_wrote)
{
    static const struct example examples[] = {
        {FRAME_INTERPRETED, "Engine.cold", "a.py", "Engine.cold (a.py)"},
        {FRAME_IMPORTED, "main.Engine.part", "", "main.Engine.part"},
        {FRAME_PROGRAM, "sha256::Block<64>::hash2", "", "sha256::Block<64>::hash2"},
    };
    assert_identities(examples, COUNT_OF(examples));
}

Test(identity, tells_the_runtime_from_a_project_with_like_names)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, false);
    static const char *const names[] = {"std::sort<int*>", "core::ptr::drop_in_place",
                                        "<alloc::vec::Vec<T> as Drop>::drop", "core::Engine::tick", "encode"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct frame frame = frame_of(&profile, &(struct example){.kind = FRAME_PROGRAM, .name = names[i]});
        cr_assert_eq(identity_is_runtime(&profile, &frame), i < 3, "%s", names[i]);
    }
}

Test(identity, adds_up_clones_and_a_state_however_it_is_kept)
{
    CLEANUP(profile_deinit) struct profile source;
    sketch_init(&source);
    sketch_sample(&source, "main|poll.isra.0", 3);
    sketch_sample(&source, "main|poll|imported:[sleeping]", 4);
    sketch_sample_like(&source, "main|poll", (struct sample){.state = THREAD_SLEEPING});
    CLEANUP(profile_deinit) struct profile sum;
    profile_init(&sum, false);
    identity_add_stacks(&sum, &source, 0.5);
    cr_assert(sum.samples.count == 1 && sum.samples.items[0].weight == 4);
}
