/* The calls that start another program. After a change of user or root, it may be unable to open the library, and its
 * loader would complain. The library is then taken out of its LD_PRELOAD. */
#include <alloca.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/lifetime.h"
#include "preload/next.h"
#include "preload/wire.h"

#define VARIABLE "LD_PRELOAD"
#define PREFIX VARIABLE "="

static bool preloads_us(const char *variable)
{
    return strncmp(variable, PREFIX, strlen(PREFIX)) == 0 && strstr(variable, HEAP_LIBRARY_NAME);
}

/* The variable that must change, or NULL. */
static const char *find_obstacle(char *const *variables)
{
    for (; variables && *variables; variables++)
        if (preloads_us(*variables))
            return lifetime_is_reachable() ? NULL : *variables;
    return NULL;
}

/* `copy` has the room of `variable`. */
static char *copy_without_us(const char *variable, char *copy)
{
    char *end = stpcpy(copy, PREFIX);
    for (const char *entry = variable + strlen(PREFIX); *entry;) {
        size_t length = strcspn(entry, ": ");
        length += entry[length] != '\0';
        if (!memmem(entry, length, HEAP_LIBRARY_NAME, strlen(HEAP_LIBRARY_NAME)))
            end = mempcpy(end, entry, length);
        entry += length;
    }
    *end = '\0';
    return copy;
}

static size_t count_words(char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    return count;
}

static char *const *replace(char *const *variables, const char *obstacle, char **copies, char *text)
{
    size_t i = 0;
    for (; variables[i]; i++)
        copies[i] = variables[i] == obstacle ? copy_without_us(obstacle, text) : variables[i];
    copies[i] = NULL;
    return copies;
}

/* It uses the stack alone, as a child of vfork() must. */
#define FIT_FOR_CHILD(variables) \
    const char *obstacle = find_obstacle(variables); \
    if (obstacle) { \
        char **copies = alloca((count_words(variables) + 1) * sizeof *copies), *text = alloca(strlen(obstacle) + 1); \
        (variables) = replace(variables, obstacle, copies, text); \
    }

EXPORTED int execve(const char *path, char *const *words, char *const *variables)
{
    FIT_FOR_CHILD(variables)
    lifetime_flush();
    return NEXT(execve)(path, words, variables);
}

EXPORTED int execvpe(const char *file, char *const *words, char *const *variables)
{
    FIT_FOR_CHILD(variables)
    lifetime_flush();
    return NEXT(execvpe)(file, words, variables);
}

EXPORTED int fexecve(int fd, char *const *words, char *const *variables)
{
    FIT_FOR_CHILD(variables)
    lifetime_flush();
    return NEXT(fexecve)(fd, words, variables);
}

EXPORTED int execv(const char *path, char *const *words)
{
    return execve(path, words, environ);
}

EXPORTED int execvp(const char *file, char *const *words)
{
    return execvpe(file, words, environ);
}

#define DEFINE_LIST_EXEC(name, call, has_variables) \
    EXPORTED int name(const char *path, const char *first, ...) \
    { \
        va_list arguments; \
        size_t count = 1; \
        va_start(arguments, first); \
        while (va_arg(arguments, char *)) \
            count++; \
        va_end(arguments); \
        char **words = alloca((count + 1) * sizeof *words); \
        words[0] = (char *)first; \
        va_start(arguments, first); \
        for (size_t i = 1; i <= count; i++) \
            words[i] = va_arg(arguments, char *); \
        char *const *variables = (has_variables) ? va_arg(arguments, char *const *) : environ; \
        va_end(arguments); \
        return call(path, words, variables); \
    }

DEFINE_LIST_EXEC(execl, execve, false)
DEFINE_LIST_EXEC(execle, execve, true)
DEFINE_LIST_EXEC(execlp, execvpe, false)

#define DEFINE_SPAWN(name) \
    EXPORTED int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions, \
                      const posix_spawnattr_t *attributes, char *const *words, char *const *variables) \
    { \
        FIT_FOR_CHILD(variables) \
        return NEXT(name)(pid, path, actions, attributes, words, variables); \
    }

DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)

/* These two take no environment but our own. */
static void fit_own_environment(void)
{
    const char *obstacle = find_obstacle(environ);
    if (obstacle)
        setenv(VARIABLE, copy_without_us(obstacle, alloca(strlen(obstacle) + 1)) + strlen(PREFIX), 1);
}

EXPORTED int system(const char *command)
{
    fit_own_environment();
    return NEXT(system)(command);
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
    fit_own_environment();
    return NEXT(popen)(command, mode);
}
