#include "support/python.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "support/command.h"
#include "support/scratch.h"

enum {
    OLDEST_MINOR = 8,
    MAX_PYTHONS = 64
};

/* Criterion's runner looks for them once. Each test has a process of its own. */
static struct python found[MAX_PYTHONS];
static size_t found_count;
static const char *unfinished_run;

/* Asks the program itself, as a version manager's shim may stand for another program, or for none. This runs outside
 * any test too, so it must not assert. */
static bool describe(const char *path, struct python *python)
{
    if (strchr(path, '\''))
        return false;
    AUTO_FREE char *command = must_format("'%s' -ISc 'import os, sys; print(sys.version.split()[0], "
                                          "sys.version_info[1], int(\"t\" in sys.abiflags), "
                                          "os.path.realpath(sys.executable))' 2>/dev/null",
                                          path);
    FILE *output = popen(command, "re"); /* NOLINT(cert-env33-c) */
    if (!output)
        return false;
    char minor[8], is_free_threaded;
    int fields = fscanf(output, "%31s %7s %c %511[^\n]", python->version, minor, &is_free_threaded, python->path);
    if (pclose(output) != 0 || fields != 4)
        return false;
    python->minor = (int)strtol(minor, NULL, 10);
    python->is_free_threaded = is_free_threaded == '1';
    return python->minor >= OLDEST_MINOR;
}

static bool is_same_version(const struct python *a, const struct python *b)
{
    return a->minor == b->minor && a->is_free_threaded == b->is_free_threaded;
}

/* Unless `wants_every_build`, a version that has been found already is passed over. */
static void add_matches(const char *folder, const char *pattern, bool wants_every_build)
{
    AUTO_FREE char *whole = must_format("%s/%s", folder, pattern);
    glob_t paths = {0};
    glob(whole, GLOB_BRACE, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc && found_count < MAX_PYTHONS; i++) {
        bool is_new = describe(paths.gl_pathv[i], &found[found_count]);
        for (size_t earlier = 0; is_new && earlier < found_count; earlier++)
            is_new = strcmp(found[earlier].path, found[found_count].path) != 0 &&
                     (wants_every_build || !is_same_version(&found[earlier], &found[found_count]));
        found_count += is_new;
    }
    globfree(&paths);
}

struct criterion_test_params python_parameters(void)
{
    if (!found_count) {
        add_matches("/usr/bin", "python3", true);
        AUTO_FREE char *folders = must_strdup(getenv("PATH") ?: "");
        for (char *rest = folders; rest;)
            add_matches(strsep(&rest, ":"), "python3.{[0-9],[0-9][0-9],[0-9][0-9]t}", false);
        const char *collection = getenv("PERFSPY_PYTHONS");
        if (collection && *collection)
            add_matches(collection, "*/bin/python3", true);
    }
    /* With none, one run is left to say that it was skipped. */
    return cr_make_param_array(struct python, found, found_count ?: 1);
}

void python_run_test(const struct python *python, const char *backend, void (*body)(const struct python *))
{
    if (!python->minor)
        cr_skip_test("no Python is installed");
    unfinished_run = scratch_format("Python %s%s (%s), backend %s", python->version,
                                    python->is_free_threaded ? "t" : "", python->path, backend);
    backend_select(backend);
    body(python);
    unfinished_run = NULL;
}

void python_name_unfinished_run(void)
{
    if (unfinished_run)
        cr_log_error("%s::%s ended early with %s", criterion_current_test->category, criterion_current_test->name,
                     unfinished_run);
}

const struct python *python_system(void)
{
    struct python *python = scratch_own(must_zalloc(sizeof *python));
    if (!describe(SYSTEM_PYTHON, python))
        cr_skip_test(SYSTEM_PYTHON " is not installed");
    return python;
}

struct workload python_start_with(const struct python *python, const char *const *file_name_and_arguments)
{
    const char *script = workload_source(file_name_and_arguments[0]);
    return workload_start_command(
        command_join(ARGV(python->path, "-B", script, WORKLOAD_UNTIL_FINISHED), file_name_and_arguments + 1));
}

const char *python_output(const struct workload *workload)
{
    AUTO_FREE char *output = file_read_fd(workload->process.out_fd, NULL);
    cr_assert_not_null(output, "the workload has finished");
    return scratch_format("\n%s", output);
}

const char *python_truth(const struct workload *workload, const char *key)
{
    const char *start = scratch_format("\n%s\t", key), *line = strstr(python_output(workload), start);
    cr_assert_not_null(line, "the workload printed nothing about %s", key);
    line += strlen(start);
    return scratch_own(must_strndup(line, strcspn(line, "\n")));
}
