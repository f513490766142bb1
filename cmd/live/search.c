#include "cmd/live/search.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/runtimes/python/python_launch.h"
#include "sampler/target/pgrep.h"

/* A look reads two files of every process on the machine, so the rest after it grows with its CPU time. */
#define REST_PER_LOOK 300
#define MIN_REST_NS (200 * NS_PER_MS)
#define MAX_REST_NS (3 * NS_PER_S)

#define MAX_PATIENCE_NS (30 * NS_PER_S)
#define SETTLING_NS (5 * NS_PER_S)

void live_search_deinit(struct live_search *search)
{
    free(search->complaint);
    free(search->programs.items);
    free(search->passed_over.items);
}

static bool is_known(const struct live_search *search, const struct program_name *name)
{
    return ARRAY_ANY(known, &search->programs, program_name_is_same(known, name));
}

void live_search_remember(struct live_search *search, const char *pattern, const struct target *target)
{
    ARRAY_EACH(pid, &target->pids) {
        struct program_name name;
        if (!program_name_read(*pid, &name) || program_name_is_shell_line(&name) || is_known(search, &name))
            continue;
        ARRAY_PUSH(&search->programs, name);
        search->is_program_sure |= pgrep_matches_program(pattern, *pid);
    }
}

static bool is_wanted(const struct live_search *search, const char *pattern, pid_t pid, const struct program_name *name)
{
    if (pgrep_matches_program(pattern, pid))
        return !search->is_program_sure || is_known(search, name);
    return !program_name_is_bystander(name) && (!search->programs.count || is_known(search, name));
}

/* `tail -f app.py.log` matches "app.py" too, and while the program is down it is the only match. */
static void pass_over_others(struct live_search *search, const char *pattern, pid_list *matches)
{
    AUTO_FREE pid_list earlier = TAKE_VALUE(search->passed_over, (pid_list){0});
    size_t kept = 0;
    search->newly_passed_over = 0;
    ARRAY_EACH(pid, matches) {
        struct program_name name;
        if (!program_name_read(*pid, &name))
            continue;
        if (is_wanted(search, pattern, *pid, &name)) {
            matches->items[kept++] = *pid;
            continue;
        }
        ARRAY_PUSH(&search->passed_over, *pid);
        if (!ARRAY_HAS(&earlier, *pid))
            search->newly_passed_over = *pid;
    }
    matches->count = kept;
}

struct error *live_search_look(struct live_search *search, const struct target_settings *settings,
                               struct target *target)
{
    *target = (struct target){0};
    uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    TRY(pgrep_find(settings->pattern, &target->pids));
    pass_over_others(search, settings->pattern, &target->pids);
    cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    search->due_ns = clock_now_ns() + MAX(MIN_REST_NS, MIN(cpu_ns * REST_PER_LOOK, MAX_REST_NS));
    /* At first, several matches mean that the pattern is too wide. Later, the old one may be on its way out. */
    TRY(target_choose_match(settings, TAKE_VALUE(search->has_looked, true), &target->pids));
    if (target->pids.count && target->pids.items[0] == search->failed_pid && clock_now_ns() < search->retry_ns)
        target->pids.count = 0;
    return NULL;
}

bool live_search_fail(struct live_search *search, pid_t pid, const struct error *error)
{
    bool is_same_process = TAKE_VALUE(search->failed_pid, pid) == pid;
    search->patience_ns = is_same_process ? MIN(2 * search->patience_ns, MAX_PATIENCE_NS) : MIN_REST_NS;
    search->retry_ns = clock_now_ns() + search->patience_ns;
    AUTO_FREE char *earlier = TAKE_VALUE(search->complaint, must_strdup(error->message));
    return !is_same_process || strcmp(earlier, error->message) != 0;
}

bool live_target_has_settled(pid_t pid)
{
    struct proc_stat stat;
    uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    return proc_read_stat(pid, &stat) && stat.start_ticks * tick_ns + SETTLING_NS < clock_read_ns(CLOCK_BOOTTIME);
}

void live_target_track_locks(const struct target *target, struct recording_settings *settings)
{
    static const char *const unnamed[] = {""};
    struct lock_settings *locks = &settings->locks;
    bool allows_wall_clock = !settings->sampling.has_mode || mode_samples_all_time(settings->sampling.mode);
    if (lock_settings_given(locks)->count || !allows_wall_clock || target_is_crowd(&settings->target))
        return;
    if (target->command ? python_is_program(target->program) : recorder_finds_runtime(target->pids.items[0]))
        locks->tracked = (text_list){(const char **)unnamed, 1, 1};
}
