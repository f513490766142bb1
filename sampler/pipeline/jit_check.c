#include "sampler/pipeline/jit_check.h"

#include "base/files.h"
#include "base/memory.h"

#define START_UP_NS (NS_PER_S / 2)

enum {
    MAX_TOLD = 5 /* A cgroup may have any number of them. */
};

/* A flag can also be given in a variable such as JAVA_TOOL_OPTIONS. */
static bool was_started_with(pid_t pid, const char *flag)
{
    static const char *const files[] = {"cmdline", "environ"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        size_t size;
        AUTO_FREE char *words = file_read(&size, "/proc/%d/%s", pid, files[i]);
        if (words && memmem(words, size, flag, strlen(flag)))
            return true;
    }
    return false;
}

void jit_see_compiler(struct process_image *image)
{
    const struct jit_traits *jit = jit_traits(image->space.jit);
    image->space.keeps_frame_pointers =
        jit->callers_flag ? was_started_with(image->pid, jit->callers_flag) : jit->keeps_frame_pointers;
}

static char *with_pid(const char *advice, pid_t pid)
{
    const char *place = strstr(advice, "PID");
    return place ? must_format("%.*s%d%s", (int)(place - advice), advice, pid, place + strlen("PID"))
                 : must_strdup(advice);
}

void jit_check(struct jit_checker *checker, const struct profile *profile, struct process_image *image)
{
    if (image->space.jit == JIT_UNKNOWN || !checker->listener.advise || checker->told_count >= MAX_TOLD ||
        host_now_ns(image->host) < image->program_ns + START_UP_NS || TAKE_VALUE(image->has_checked_jit, true))
        return;
    const struct jit_traits *jit = jit_traits(image->space.jit);
    process_image_refresh_namers(image, host_now_ns(image->host));
    bool lacks_names = !image->space.namers.has_source;
    bool lacks_callers = jit->callers_flag && !image->space.keeps_frame_pointers;
    if (!lacks_names && !lacks_callers)
        return;
    const char *lack = !lacks_callers ? "names" : lacks_names ? "names and callers" : "callers";
    AUTO_FREE char *problem = must_format("the compiled code of %s (pid %d) will lack its %s",
                                          profile_string(profile, image->name), image->pid, lack);
    AUTO_FREE char *remedy = with_pid(lacks_names ? jit->for_names : "", image->pid);
    if (lacks_callers)
        must_append(&remedy, "%s%s", lacks_names ? " " : "", jit->for_callers);
    checker->listener.advise(checker->listener.context, problem, remedy);
    checker->told_count++;
}
