#include <errno.h>
#include <fcntl.h>
#include <nss.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/command.h"
#include "cmd/session/memory_guard.h"
#include "render/export/sdk_records.h"

/* A closed stdout or stderr would be reused by the next file that we open, and printing would write to that. */
static void reserve_standard_descriptors(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    close_pointee(&fd);
}

/* A static program would crash in the name services of another machine's C library. These are built in. */
static void shun_name_service_plugins(void)
{
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
    __nss_configure_lookup("initgroups", "files");
    __nss_configure_lookup("hosts", "files dns");
}

static struct error *dispatch(char *const *words, int *status)
{
    if (!words[0])
        return error_hint(error_usage("no command given"),
                          "Usage: perfspy COMMAND [OPTIONS], as in `perfspy record --pid 1234`. See `perfspy --help`.");
    if (strcmp(words[0], "--version") == 0 || strcmp(words[0], "-V") == 0) {
        puts("perfspy " PERFSPY_VERSION);
        return NULL;
    }
    if (strcmp(words[0], PERFSPY_RECORDS_OPTION) == 0 && words[1])
        return sdk_records_write(words[1], stdout);
    bool is_help = strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0;
    const struct command *command;
    TRY(command_find(is_help ? "help" : words[0], &command));
    struct error *error = command_run_with(command, words + 1, status);
    return error && error->is_usage && !error->hint ? error_hint(error, "See `perfspy help %s`.", command->name)
                                                    : error;
}

int main(int argc, char **argv)
{
    reserve_standard_descriptors();
    memory_guard_install();
    if (IS_STATIC_BUILD)
        shun_name_service_plugins();
    int status = STATUS_OK;
    struct error *error = dispatch(argv + (argc > 0), &status);
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        error = error_from_errno(errno, "cannot write to stdout");
    if (error) {
        status = error->is_usage ? STATUS_USAGE : STATUS_FAILED;
        message_error(error);
    }
    return status;
}
