#include "cmd/runtimes/python/python_launch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/output/path_walk.h"
#include "base/text.h"
#include "cmd/cli/messages.h"
#include "perfspy/wire.h"

enum {
    FOLDER_MODE = 0755, /* The command may run as another user, or become one. */
    FILE_MODE = 0644,
    MAX_SHEBANG_SIZE = 256
};

extern const char python_sitecustomize[];
#define PYTHON_FILE(symbol, name) extern const char symbol[];
#include "python_files.inc"
#undef PYTHON_FILE

static const struct {
    const char *path, *text;
} python_files[] = {
    {"sitecustomize.py", python_sitecustomize},
#define PYTHON_FILE(symbol, name) {"fallback/perfspy/" name, symbol},
#include "python_files.inc"
#undef PYTHON_FILE
};

/* What the SDK is asked to trace, one item a line. NULL if nothing that was asked for can be Python's. */
static char *make_request(const struct trace_settings *trace)
{
    /* The recorder narrows this line to PySide if its uprobes time Qt's events. */
    char *request = trace->qt_events ? must_strdup(PERFSPY_WIRE_QT_REQUEST "\n") : NULL;
    for (size_t i = 0; i < trace->patterns.count; i++)
        if (strchr(trace->patterns.items[i], '.'))
            must_append(&request, "%s\n", trace->patterns.items[i]);
    return request;
}

static bool write_file(int folder_fd, const char *path, const char *text)
{
    AUTO_CLOSE int fd = openat(folder_fd, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    return fd >= 0 && fchmod(fd, FILE_MODE) == 0 && dprintf(fd, "%s", text) >= 0;
}

static bool make_folder(int parent_fd, const char *path)
{
    return mkdirat(parent_fd, path, FOLDER_MODE) == 0 && fchmodat(parent_fd, path, FOLDER_MODE, 0) == 0;
}

static bool fill_folder(const char *folder)
{
    AUTO_CLOSE int fd = file_open(O_RDONLY | O_DIRECTORY | O_NOFOLLOW, "%s", folder);
    bool is_filled = fd >= 0 && make_folder(fd, "fallback") && make_folder(fd, "fallback/perfspy");
    for (size_t i = 0; is_filled && i < COUNT_OF(python_files); i++)
        is_filled = write_file(fd, python_files[i].path, python_files[i].text);
    return is_filled && fchmod(fd, FOLDER_MODE) == 0;
}

static struct error *lend_python_sdk(struct launch_environment *environment)
{
    /* Root's own folder may be closed to the caller of sudo, and a colon would split the PYTHONPATH. */
    struct caller caller;
    const char *parent = secure_getenv("TMPDIR");
    if (!parent || *parent != '/' || strchr(parent, ':') || caller_find(&caller))
        parent = "/tmp";
    TRY(path_check_links(parent));
    AUTO_FREE char *folder = must_format("%s/perfspy-python-XXXXXX", parent);
    if (mkdtemp(folder))
        environment->folder = TAKE_POINTER(folder);
    if (!environment->folder || !fill_folder(environment->folder))
        return error_hint(error_from_errno(errno, "cannot write the code that traces Python to %s", parent),
                          "Set TMPDIR to a folder that can be written.");
    const char *path = getenv("PYTHONPATH") ?: "";
    ARRAY_PUSH(&environment->variables, must_format("PYTHONPATH=%s%s%s", environment->folder, *path ? ":" : "", path));
    return NULL;
}

/* The letter of an option with which Python skips our sitecustomize, or 0. */
static char find_isolating_option(char *const *words)
{
    while (*words && !python_is_program(*words))
        words++;
    for (words += *words != NULL; *words && **words == '-'; words++) {
        const char *letter = strpbrk(*words, "IESWXcm");
        if ((*words)[1] == '-' || !letter)
            continue;
        if (strchr("IES", *letter))
            return *letter;
        if (strchr("cm", *letter))
            break;
        words += !letter[1] && words[1]; /* The value of -W or -X. */
    }
    return 0;
}

static char find_isolating_option_in_script(const char *path)
{
    char line[MAX_SHEBANG_SIZE] = {0}, *words[MAX_SHEBANG_SIZE] = {0}, *rest;
    AUTO_CLOSE int fd = strchr(path, '/') ? file_reopen_regular(file_open(O_PATH, "%s", path)) : -1;
    if (fd < 0 || read(fd, line, sizeof line - 1) < 0 || strncmp(line, "#!", 2) != 0)
        return 0;
    line[strcspn(line, "\n")] = '\0';
    char **word = words;
    for (*word = strtok_r(line + 2, " \t", &rest); *word;)
        *++word = strtok_r(NULL, " \t", &rest);
    return find_isolating_option(words);
}

static void warn_if_isolated(char *const *command)
{
    char letter = find_isolating_option(command) ?: find_isolating_option_in_script(command[0]);
    if (!letter)
        return;
    message_print("Python's -%c keeps perfspy from loading the code that traces its callables", letter);
    message_detail("Run it without -%c, or have the program import perfspy.", letter);
}

bool python_is_program(const char *path)
{
    return text_starts_with(path_basename(path), "python");
}

struct error *python_prepare_launch(struct launch_environment *environment, const struct trace_settings *trace,
                                    char *const *command)
{
    AUTO_FREE char *request = make_request(trace);
    if (!request)
        return NULL;
    warn_if_isolated(command);
    TRY(lend_python_sdk(environment));
    /* No more fits in the header, and the kernel would refuse a variable of four times that. */
    const int limit = sizeof((struct perfspy_wire_header *)0)->request - 1;
    ARRAY_PUSH(&environment->variables, must_format(PERFSPY_WIRE_REQUEST_VARIABLE "=%.*s", limit, request));
    return NULL;
}
