#include "support/old_glibc.h"

#include <criterion/criterion.h>
#include <string.h>
#include <unistd.h>

#include "support/command.h"
#include "support/process.h"
#include "support/scratch.h"

#define LOADER "lib64/ld-2.17.so"

const char *old_glibc_root(void)
{
    const char *root = getenv("PERFSPY_OLD_GLIBC");
    if (!root || access(scratch_format("%s/" LOADER, root), X_OK) != 0)
        cr_skip_test("$PERFSPY_OLD_GLIBC does not name the root of a glibc 2.17");
    return root;
}

const char *const *old_glibc_command(const char *const *argv)
{
    const char *root = old_glibc_root(), *copy = scratch_path(basename(argv[0]));
    require_program("patchelf");
    /* That loader, if run as a command, gets a position-independent program's copy relocations wrong. */
    command_run(ARGV("install", argv[0], copy));
    command_run(ARGV("patchelf", "--set-interpreter", scratch_format("%s/" LOADER, root), "--force-rpath",
                     "--set-rpath",
                     scratch_format("%s/lib64:%.*s../lib", root, (int)(basename(argv[0]) - argv[0]), argv[0]), copy));
    return command_join(ARGV(copy), argv + 1);
}
