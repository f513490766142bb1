#include "symbolize/jit/generated_frame.h"

#include <criterion/criterion.h>

#include "base/memory.h"
#include "support/scratch.h"
#include "symbolize/jit/code_map.h"

static void assert_frames(enum jit jit, const char *const (*cases)[2], size_t count)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, false);
    for (size_t i = 0; i < count; i++) {
        struct frame frame = generated_frame(&profile, jit, cases[i][0]);
        const char *text =
            scratch_format("%s|%s|%s|%u", language_name(frame.language), profile_string(&profile, frame.name),
                           profile_string(&profile, frame.file), frame.function_line);
        cr_assert_str_eq(text, cases[i][1]);
    }
}

Test(generated_frame, of_v8_is_the_same_in_every_tier)
{
    static const char *const cases[][2] = {
        {"JS:*parse /srv/my app.js:12:9", "javascript|parse|/srv/my app.js|12"},
        {"JS:^parse file:///srv/app.mjs:12:9", "javascript|parse|/srv/app.mjs|12"},
        {"LazyCompile:~get size node:internal/fs:3", "javascript|get size|node:internal/fs|3"},
        {"JS:~ /srv/app.js:1:1", "javascript|(anonymous)|/srv/app.js|1"},
        {"Eval:~ [eval]:1:1", "javascript|(anonymous)|[eval]|1"},
        {"JS:*forEach", "javascript|forEach||0"},
        {"Builtin:ArrayPush", "native|Builtin:ArrayPush||0"},
        {"py::main:/srv/app.py", "native|py::main:/srv/app.py||0"},
    };
    assert_frames(JIT_UNKNOWN, cases, COUNT_OF(cases));
}

Test(generated_frame, of_java_is_the_same_in_every_run)
{
    static const char *const cases[][2] = {
        {"java.lang.String app.Cache.get(int, long[])", "java|app.Cache.get||0"},
        {"int Words$$Lambda$3/0x00007f1c2c000c28.compare(java.lang.Object)", "java|Words$$Lambda.compare||0"},
        {"void java.lang.invoke.LambdaForm$MH/0x0000000800c01000.invoke()",
         "java|java.lang.invoke.LambdaForm$MH.invoke||0"},
        {"Ljava/lang/String;::hashCode", "java|java.lang.String.hashCode||0"},
        {"Lapp/Cache;get(Ljava/lang/String;)J", "java|app.Cache.get||0"},
        {"StubRoutines (1)", "native|StubRoutines (1)||0"},
        {"I2C/C2I adapters(0xbb)", "native|I2C/C2I adapters(0xbb)||0"},
        {"Interpreter", "native|Interpreter||0"},
    };
    assert_frames(JIT_JVM, cases, COUNT_OF(cases));
}

Test(code_map, gives_the_code_of_the_time_or_else_what_was_reported_just_after)
{
    const uint64_t second = 1000000000;
    CLEANUP(code_map_deinit) struct code_map map = {0};
    code_map_add(&map, (struct generated_code){0x1000, 0x20, 5 * second}, "old", 3);
    code_map_add(&map, (struct generated_code){0x0800, 0x9000, 7 * second}, "new", 3);
    cr_assert_null(code_map_find(&map, 0x1010, 3 * second));
    cr_assert_str_eq(code_map_find(&map, 0x1010, 5 * second - 1), "old");
    cr_assert_str_eq(code_map_find(&map, 0x1010, 7 * second - 1), "old");
    cr_assert_str_eq(code_map_find(&map, 0x1010, 7 * second), "new");
}
