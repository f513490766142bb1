#include "sampler/target/pgrep.h"

#include <regex.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/map.h"
#include "base/memory.h"
#include "sampler/target/process_command.h"

struct match {
    uint64_t start_ticks;
    pid_t pid;
};

static int compare_age(const void *a, const void *b)
{
    const struct match *left = a, *right = b;
    int order = COMPARE(left->start_ticks, right->start_ticks);
    return order ? order : COMPARE(left->pid, right->pid);
}

static struct map find_our_lineage(void)
{
    struct map lineage = {0};
    struct proc_stat stat;
    for (pid_t pid = getpid(); pid > 0 && map_add(&lineage, (uint64_t)pid);)
        pid = proc_read_stat(pid, &stat) ? stat.parent : 0;
    return lineage;
}

static bool is_candidate(const struct proc_stat *stat)
{
    return !proc_has_exited(stat) && !(stat->flags & PF_KTHREAD) && strcmp(stat->name, "perfspy") != 0;
}

static bool command_matches(pid_t pid, const regex_t *regex)
{
    AUTO_FREE char *command = proc_read_command(pid);
    return command && regexec(regex, command, 0, NULL, 0) == 0;
}

struct error *pgrep_find(const char *pattern, pid_list *matches)
{
    regex_t regex;
    int code = regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB);
    if (code) {
        char reason[128];
        regerror(code, &regex, reason, sizeof reason);
        return error_hint(error_usage("--pgrep '%s' is not a regular expression: %s", pattern, reason),
                          "Put a backslash before a special character to match it as it is.");
    }
    CLEANUP(map_deinit) struct map lineage = find_our_lineage();
    AUTO_FREE pid_list all = {0};
    AUTO_FREE ARRAY(struct match) found = {0};
    proc_list_processes(&all);
    ARRAY_EACH(pid, &all) {
        struct proc_stat stat;
        if (!map_get(&lineage, (uint64_t)*pid) && proc_read_stat(*pid, &stat) && is_candidate(&stat) &&
            command_matches(*pid, &regex))
            ARRAY_PUSH(&found, (struct match){stat.start_ticks, *pid});
    }
    ARRAY_SORT(&found, compare_age);
    ARRAY_EACH(match, &found) {
        ARRAY_PUSH(matches, match->pid);
    }
    regfree(&regex);
    return NULL;
}

bool pgrep_matches_program(const char *pattern, pid_t pid)
{
    AUTO_FREE char *program = file_read(NULL, "/proc/%d/cmdline", pid);
    AUTO_FREE char *command = proc_read_command(pid);
    AUTO_FREE char *script = process_command(pid, false);
    regex_t regex;
    if (!program || !command || !script || regcomp(&regex, pattern, REG_EXTENDED) != 0)
        return false;
    regmatch_t match;
    bool is_in_program = regexec(&regex, script, 0, NULL, 0) == 0 ||
                         (regexec(&regex, command, 1, &match, 0) == 0 && (size_t)match.rm_so < strlen(program));
    regfree(&regex);
    return is_in_program;
}
