/* Each way of installing, but for the static program, which scripts/package builds and tries. */
#include "support/cli.h"
#include "support/folded.h"
#include "support/workload.h"

TestSuite(install, .init = enter_scratch);

#define SPAN_PROGRAM "import perfspy\nwith perfspy.span('x'): print(perfspy.__file__)"

static void assert_works(const char *prefix)
{
    const char *stacks = command_run(ARGV(scratch_format("%s/bin/perfspy", prefix), "record", "--rate", "1000", "-o",
                                          "-", "--format", "folded", "--", workload_path("chain"), "0.2"));
    struct folded profile = folded_parse(stacks);
    assert_some(&profile, "main;outer;middle;leaf");
    const char *files = command_run(ARGV("find", prefix, "-type", "f", "-size", "+0"));
    static const char *const wanted[] = {
        "/man/man1/perfspy.1",  "/completions/perfspy\n", "/_perfspy\n",          "/perfspy.fish\n",
        "/include/perfspy.h\n", "/perfspy.pc\n",          "/docs/recording.md\n", "/copyright\n"};
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++)
        assert_contains(files, wanted[i]);
    const char *path = scratch_format("PYTHONPATH=%s/lib/python3/dist-packages", prefix);
    assert_contains(command_run(ARGV("env", path, "/usr/bin/python3", "-c", SPAN_PROGRAM)), prefix);
}

Test(install, by_cmake_gives_all_the_parts)
{
    require_program("cmake");
    /* With a component, the manifest of a real installation is left alone. */
    command_run(
        ARGV(CMAKE_PROGRAM, "--install", BUILD_DIR, "--component", "Unspecified", "--prefix", scratch_path("prefix")));
    assert_works(scratch_path("prefix"));
}

Test(install, a_deb_has_them_too_and_names_its_libraries)
{
    require_program("dpkg-shlibdeps");
    /* Told of make, cpack would first build everything, under the feet of the other tests. */
    command_run(ARGV(CPACK_PROGRAM, "--config", scratch_format("%s/CPackConfig.cmake", BUILD_DIR), "-B",
                     scratch_path("made"), "-D", "CPACK_DEBIAN_FILE_NAME=ours.deb", "-D",
                     "CPACK_CMAKE_GENERATOR=Ninja"));
    assert_contains(command_run(ARGV("dpkg-deb", "--field", "made/ours.deb", "Depends")), "libbpf1");
    command_run(ARGV("dpkg-deb", "--extract", "made/ours.deb", "root"));
    assert_works(scratch_path("root/usr"));

    /* systemd looks for a bare name in the usual folders. Debian's perf_event_paranoid asks for CAP_SYS_ADMIN. */
    const char *unit = command_run(ARGV("sh", "-c", "cat root/usr/share/doc/*/examples/perfspy-watch.service"));
    const char *start = strstr(unit, "\nExecStart=") + strlen("\nExecStart=");
    command_run(ARGV("test", "-x",
                     scratch_format("root/%s%.*s", *start == '/' ? "" : "usr/bin/", (int)strcspn(start, " "), start)));
    assert_contains(unit, "\nAmbientCapabilities=CAP_BPF CAP_PERFMON CAP_SYS_ADMIN ");
    assert_contains(unit, "\nCapabilityBoundingSet=CAP_BPF CAP_PERFMON CAP_SYS_ADMIN ");
}

Test(install, pip_takes_the_python_package_from_a_git_url)
{
    require_program("git");
    if (run("/usr/bin/python3", "-c", "import pip").status != 0)
        cr_skip_test("pip is not installed");
    const char *script =
        "mkdir repository && cp -r \"$0/sdk\" \"$0/bench\" \"$0/pyproject.toml\" repository && cd repository && "
        "git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm test && "
        "install() { /usr/bin/python3 -m pip install -q --no-index --no-build-isolation --target \"$@\"; } && "
        "install ../plain \"git+file://$PWD\" && install ../folder \"git+file://$PWD#subdirectory=sdk/python\"";
    command_run(ARGV("sh", "-c", script, SOURCE_DIR));
    assert_contains(command_run(ARGV("env", "PYTHONPATH=plain", "/usr/bin/python3", "-c", SPAN_PROGRAM)),
                    "plain/perfspy");
    assert_contains(command_run(ARGV("env", "PYTHONPATH=folder", "/usr/bin/python3", "-c", SPAN_PROGRAM)),
                    "folder/perfspy");
    command_run(ARGV("test", "!", "-e", "plain/bench", "-a", "-e", "plain/perfspy/py.typed"));
}
