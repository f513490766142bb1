/* Python is recognised however it is started. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "support/command.h"
#include "support/python.h"
#include "support/scratch.h"

#define BURN workload_source("py_burn.py"), WORKING_TIME(0.15)
#define BURN_STACK "<module> (py_burn.py:*);outer (py_burn.py:*);burn (py_burn.py:*)"

/* The rest is the interpreter's start. */
#define MIN_BURN_PCT 50

static void assert_is_recognised(const char *program)
{
    struct folded profile = record_command("--", program, BURN);
    assert_share_at_least(&profile, "^;" BURN_STACK, MIN_BURN_PCT);
}

TestEachBackend(recognition, works_in_a_venv)
{
    command_run(ARGV(python_system()->path, "-m", "venv", "--without-pip", scratch_path("venv")));
    assert_is_recognised(scratch_path("venv/bin/python"));
}

TestEachBackend(recognition, needs_no_telling_name)
{
    command_run(ARGV("cp", python_system()->path, scratch_path("service")));
    assert_is_recognised(scratch_path("service"));
}

/* Attaches, lets the workload go on, and samples until it exits. */
static struct folded record_from_signal(const struct workload *workload, const char *const *options)
{
    struct recording recording = recording_start_with(workload, command_join(ARGV("--duration", "10m"), options));
    kill(workload->pid, SIGUSR1);
    return recording_finish(&recording);
}

TestEachBackend(recognition, follows_an_exec)
{
    const char *script = "trap 'exec \"$0\" \"$@\"' USR1; echo ready; while :; do sleep 0.01; done";
    struct workload shell = workload_start_command(ARGV("sh", "-c", script, python_system()->path, BURN));
    struct folded profile = record_from_signal(&shell, RECORD_OPTIONS());
    assert_share_at_least(&profile, "^;" BURN_STACK, MIN_BURN_PCT);
}

static const char *find_libpython(void)
{
    const char *path = command_run(ARGV(python_system()->path, "-c",
                                        "from sysconfig import get_config_vars as get\n"
                                        "print(*get('LIBDIR', 'INSTSONAME'), sep='/', end='')"));
    if (access(path, R_OK) != 0)
        cr_skip_test("%s is not installed", path);
    return path;
}

static struct workload start_embedder(const char *program)
{
    return workload_start_command(ARGV(program, WORKLOAD_UNTIL_FINISHED, find_libpython(), SYSTEM_PYTHON, BURN));
}

TestEachBackend(recognition, finds_a_linked_libpython)
{
    struct workload host =
        start_embedder(workload_compile("gcc", "py_embedded.c", "-O2", "-Wl,--no-as-needed", find_libpython(), "-ldl"));
    struct folded profile = record_from_signal(&host, ARGV("--native"));
    assert_share_at_least(&profile, "main;run_python;...;" BURN_STACK, MIN_BURN_PCT);
}

TestEachBackend(recognition, finds_a_libpython_that_is_opened_after_we_attach)
{
    struct workload host = start_embedder(workload_path("py_embedded"));
    struct folded profile = record_from_signal(&host, RECORD_OPTIONS());
    assert_share_at_least(&profile, "^;" BURN_STACK, MIN_BURN_PCT);
}

TestEachBackend(recognition, covers_forked_and_spawned_children_beside_native_ones)
{
    struct folded profile = record_command("--subprocesses", "--", python_system()->path, BURN, workload_path("chain"));
    assert_some(&profile, "^;[process python* (*)];" BURN_STACK);
    assert_some(&profile, "^;[process python* (*)];<module> (py_burn.py:*);...;forked_work (*);burn (*)");
    assert_some(&profile, "^;[process python* (*)];<module> (<string>:1);...;spawned_work (*);burn (*)");
    assert_some(&profile, "^;[process chain (*)];...;main;outer;middle;leaf");
    assert_none(&profile, "[process chain (*)];...;* (*.py:*)");
}

TestEachBackend(recognition, of_an_unknown_version_gives_native_stacks_and_a_message)
{
    const struct python *python = python_system();
    if (python->minor < 11)
        cr_skip_test("Python %s has no Py_Version to change", python->version);
    const char *patch = "import sys\n"
                        "old, new = (version.to_bytes(8, 'little') for version in (sys.hexversion, 0x036300f0))\n"
                        "binary = open(sys.executable, 'rb').read()\n"
                        "open(sys.argv[1], 'wb').write(binary.replace(old, new))\n"
                        "print(binary.count(old), end='')";
    const char *future = scratch_path("future");
    command_run(ARGV("cp", python->path, future));
    if (strcmp(command_run(ARGV(python->path, "-c", patch, future)), "0") == 0)
        cr_skip_test("%s keeps its version in libpython", python->path);

    struct folded profile = record_command("--", future, BURN);
    assert_share_at_least(&profile, "_PyEval_EvalFrameDefault", MIN_BURN_PCT);
    assert_none(&profile, "* (*.py:*)");
    cr_assert(strstr(profile.messages, "3.99"), "%s", profile.messages);
}
