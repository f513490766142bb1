/* The folders stay small, and what belongs to one runtime or architecture stays in its own. */
#include "support/cli.h"

/* Runs a shell script at the top of the project, and returns what it prints. */
static const char *in_project(const char *script)
{
    return command_run(ARGV("env", "-C", SOURCE_DIR, "sh", "-c", script));
}

static const char *folders_with_more_files_than(int limit)
{
    return in_project(scratch_format(
        "find base bench bpf cmake cmd docs examples preload profile render sampler scripts sdk symbolize tests "
        "-name __pycache__ -prune -o -type f -printf '%%h\\n' | "
        "sort | uniq -c | awk '$1 > %d'",
        limit));
}

Test(folders, have_at_most_30_files_directly_in_them)
{
    assert_contains(folders_with_more_files_than(5), " base\n");
    const char *crowded = folders_with_more_files_than(30);
    cr_assert_str_empty(crowded, "group the files of these in subfolders:\n%s", crowded);
}

/* Some source files match the regular expression, and all that do are under a folder with that name. */
static void assert_only_in(const char *folder, const char *pattern)
{
    const char *search = scratch_format(
        "grep -rE --include='*.[ch]' '%s' base profile render symbolize bpf preload sampler cmd", pattern);
    assert_contains(in_project(search), scratch_format("/%s/", folder));
    const char *strays = in_project(scratch_format("%s -n --exclude-dir=%s; test $? -le 1", search, folder));
    cr_assert_str_empty(strays, "these belong in a folder %s/:\n%s", folder, strays);
}

Test(folders, other_than_the_runtimes_use_no_python_type)
{
    assert_only_in("runtimes", "\\b(struct|union|enum) python_");
}

Test(folders, other_than_arch_name_no_architecture)
{
    assert_only_in("arch", "[xX]86|amd64|aarch64|[aA][rR][mM]64");
    assert_only_in("arch", "Zydis|user_regs_struct|PTRACE_GETREGS|USER_CODE_SELECTOR|fs_?base");
    assert_only_in("arch", "(\\.|>|%|REG_)[rR]([abcdABCD][xX]|[sdSD][iI]|[bsiBSI][pP])\\b");
    assert_only_in("arch", "include \"[a-z]+_arch/");
}

Test(folders, other_than_the_architectures_do_not_name_x86_64)
{
    assert_only_in("arch", "[xX]86|amd64");
}
