#include "support/browser.h"

#include <criterion/criterion.h>
#include <unistd.h>

#include "support/command.h"
#include "support/scratch.h"

void require_browser(const char *program)
{
    require_program("node");
    require_program(program);
    if (access(SOURCE_DIR "/node_modules", F_OK) != 0)
        cr_skip_test("needs the packages of `npm ci`");
}

void check_in_browser_with(const char *const *script_and_arguments)
{
    const char *script = scratch_format(SOURCE_DIR "/tests/e2e/browser/%s", script_and_arguments[0]);
    struct outcome outcome =
        process_run(command_join(ARGV("node", script, scratch_path(".")), script_and_arguments + 1));
    cr_assert_eq(outcome.status, 0, "%s%s", outcome.out, outcome.err);
}
