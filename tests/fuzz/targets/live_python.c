#include "fuzz/targets/live_python.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "fuzz/targets/target.h"

glob_t live_python_list(const char *variable)
{
    AUTO_FREE char *others = must_format("%s/*/bin/python3", getenv(variable) ?: "/nonexistent");
    glob_t found;
    glob("/usr/bin/python3", 0, NULL, &found);
    glob(others, GLOB_APPEND, NULL, &found);
    return found;
}

struct live_python live_python_start(char *program, char *option, const char *fixture)
{
    int input[2], output[2];
    FUZZ_REQUIRE(pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    AUTO_FREE char *script = must_format(TESTS_DIR "/fuzz/fixtures/%s", fixture);
    char *argv[] = {program, "-I", option, script, NULL};
    pid_t pid;
    FUZZ_REQUIRE(posix_spawn(&pid, program, &actions, NULL, argv, environ) == 0);
    posix_spawn_file_actions_destroy(&actions);
    close(input[0]);
    close(output[1]);
    return (struct live_python){pid, input[1], fdopen(output[0], "r")};
}

void live_python_end(struct live_python *python)
{
    close(python->input_fd);
    waitpid(python->pid, NULL, 0);
    fclose(python->output);
}
