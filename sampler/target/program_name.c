#include "sampler/target/program_name.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "sampler/target/process_command.h"

#define SEPARATORS "-_."

/* Drops each part that is a number or a hash, and the digits that end any other: "app-1.2-9fe3" and "app2" are "app".
 */
static void copy_without_version(char *name, size_t size, const char *path)
{
    AUTO_FREE char *file = must_strdup(path_basename(path));
    *(strstr(file, " (deleted)") ?: strchr(file, '\0')) = '\0';
    *name = '\0';
    char *rest = NULL;
    for (const char *part = strtok_r(file, SEPARATORS, &rest); part; part = strtok_r(NULL, SEPARATORS, &rest)) {
        size_t length = strlen(part), used = strlen(name);
        if (strpbrk(part, "0123456789") && strspn(part, "0123456789abcdef") == length)
            continue;
        while (isdigit((unsigned char)part[length - 1]))
            length--;
        snprintf(name + used, size - used, "%s%.*s", used ? "." : "", (int)length, part);
    }
}

bool program_name_read(pid_t pid, struct program_name *name)
{
    /* /proc shows neither the words nor the binary through a main thread that has exited. */
    pid_t tid = proc_live_thread(pid);
    AUTO_FREE char **words = process_command_words(tid);
    if (!words || !words[0])
        return false;
    AUTO_FREE char *binary = proc_read_binary_path(tid);
    /* One binary, such as busybox, can be many tools. */
    bool is_known = binary && !strstr(path_basename(binary), "busybox");
    copy_without_version(name->binary, sizeof name->binary, is_known ? binary : words[0]);
    const char *script = words[1] ?: "";
    if (strcmp(script, "-c") == 0)
        strcpy(name->script, "-c");
    else
        copy_without_version(name->script, sizeof name->script, *script == '-' && words[2] ? words[2] : script);
    return true;
}

bool program_name_is_same(const struct program_name *a, const struct program_name *b)
{
    return strcmp(a->binary, b->binary) == 0 && (!*a->script || !*b->script || strcmp(a->script, b->script) == 0);
}

static bool is_one_of(const struct program_name *name, const char *const *binaries, size_t count)
{
    /* As in vim.basic and emacs-gtk. */
    size_t length = strcspn(name->binary, ".");
    for (size_t i = 0; i < count; i++)
        if (strlen(binaries[i]) == length && strncmp(binaries[i], name->binary, length) == 0)
            return true;
    return false;
}

bool program_name_is_bystander(const struct program_name *name)
{
    static const char *const tools[] = {"tail",  "less", "more", "cat",     "tee",    "grep",     "pgrep",
                                        "watch", "vi",   "vim",  "nvim",    "nano",   "emacs",    "journalctl",
                                        "sudo",  "su",   "time", "timeout", "strace", "systemctl"};
    return is_one_of(name, tools, COUNT_OF(tools));
}

bool program_name_is_shell_line(const struct program_name *name)
{
    static const char *const shells[] = {"sh", "ash", "bash", "dash", "ksh", "zsh"};
    return strcmp(name->script, "-c") == 0 && is_one_of(name, shells, COUNT_OF(shells));
}
