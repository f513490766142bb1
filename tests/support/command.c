#include "support/command.h"

#include <criterion/criterion.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "support/process.h"
#include "support/scratch.h"

const char *const *command_join(const char *const *first, const char *const *second)
{
    ARRAY(const char *) words = {0};
    for (; *first; first++)
        ARRAY_PUSH(&words, *first);
    for (; *second; second++)
        ARRAY_PUSH(&words, *second);
    ARRAY_PUSH(&words, NULL);
    return scratch_own(words.items);
}

bool command_has(const char *const *argv, const char *word)
{
    while (*argv && strcmp(*argv, word) != 0)
        argv++;
    return *argv != NULL;
}

const char *command_run(const char *const *argv)
{
    struct outcome outcome = process_run(argv);
    cr_assert_eq(outcome.status, 0, "%s exited with %d:\n%s%s", argv[0], outcome.status, outcome.out, outcome.err);
    return outcome.out;
}

const char *const *command_unprivileged(const char *const *argv)
{
    if (geteuid() != 0)
        return argv;
    require_program("setpriv");
    return command_join(ARGV("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--pdeathsig=keep"), argv);
}
