/* What outputs may say of a running process's command line. base/command_line.h has the rule. */
#pragma once

#include "sampler/target/proc.h"

/* Its words joined by spaces, or its name if it has none; NULL if it has gone. The caller frees it. */
char *process_command(pid_t pid, bool is_whole);

/* Its program and any script, as command_line_words() gives them; NULL if it has no command line, or has gone. */
char **process_command_words(pid_t pid);

/* setproctitle() and the like copy the start of a command line into the kernel's name of a thread. Cuts the arguments
 * off such a `name`, and leaves any other as it is. */
void process_command_trim_name(pid_t pid, char *name);
