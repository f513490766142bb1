#include "answers.h"

TestSuite(package, .init = enter_scratch, .timeout = 120);

#define STRICT "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wcast-qual", "-Wundef", "-Werror"

Test(package, serves_strict_c99_and_cxx11_once_installed)
{
    require_program(CMAKE_PROGRAM);
    require_program("pkg-config");
    const char *prefix = scratch_path("prefix");
    command_run(ARGV(CMAKE_PROGRAM, "--install", scratch_format("%s/sdk", BUILD_DIR), "--prefix", prefix));
    command_run(ARGV("cp", "-r", scratch_format("%s/tests/e2e/sdk/fixtures", SOURCE_DIR), "user"));
    assert_contains(
        command_run(ARGV(CMAKE_PROGRAM, "-S", "user", "-B", "build", scratch_format("-DCMAKE_PREFIX_PATH=%s", prefix))),
        scratch_format("headers in %s/include\n", prefix));

    const char *flags = command_run(
        ARGV("env", scratch_format("PKG_CONFIG_PATH=%s/share/pkgconfig", prefix), "pkg-config", "--cflags", "perfspy"));
    const char *include = scratch_format("%.*s", (int)strcspn(flags, " \n"), flags);
    command_run(ARGV("cc", "-std=c99", STRICT, include, "-fvisibility=hidden", "-fPIC", "-shared", "user/library.c",
                     "-o", "library.so"));
    command_run(ARGV("c++", "-std=c++11", STRICT, "-Wold-style-cast", include, "user/program.cpp", "./library.so", "-o",
                     "program"));
    command_run(ARGV(RECORD, "--backend", "ptrace", "-o", RECORDING, "--", "./program"));
    assert_answer("SELECT name, category, is_open, value FROM slice LEFT JOIN args USING (arg_set_id) ORDER BY ts",
                  "shared,,0,1\nthrown through,c++,0,");

    const char *code = command_run(
        ARGV("cc", "-std=c99", STRICT, include, "-DPERFSPY_DISABLE", "-O1", "-S", "user/library.c", "-o", "-"));
    assert_lacks(code, "perfspy");
}
