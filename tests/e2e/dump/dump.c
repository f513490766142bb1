#include "dump.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

#define PATIENCE_NS (60 * NS_PER_S)

const char *dump_text_with(const struct workload *workload, const char *const *options)
{
    const char *program = PERFSPY_PROGRAM, *pid = scratch_format("%d", workload->pid);
    return command_run(command_join(ARGV(program, "dump", "--backend", backend_selected(), "--pid", pid), options));
}

static void *allocate_in_scratch(size_t size)
{
    return scratch_own(must_alloc(size));
}

static void leave_to_scratch(void *memory)
{
    (void)memory;
}

const json_t *dump_parse(const char *text)
{
    json_set_alloc_funcs(allocate_in_scratch, leave_to_scratch);
    const json_t *dump = json_loads(text, 0, NULL);
    cr_assert(json_is_array(json_object_get(dump, "threads")), "not a dump:\n%s", text);
    return dump;
}

const char *dump_string(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    if (!text)
        cr_assert_fail("no string \"%s\" in %s", key, json_dumps(object, 0));
    return text;
}

const json_t *dump_thread(const json_t *dump, const char *name)
{
    const json_t *threads = json_object_get(dump, "threads");
    const char *names = "";
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *thread = json_array_get(threads, i);
        if (strcmp(dump_string(thread, "name"), name) == 0)
            return thread;
        names = scratch_format("%s \"%s\"", names, dump_string(thread, "name"));
    }
    cr_assert_fail("no thread \"%s\" among%s", name, names);
    return NULL;
}

const char *dump_joined(const json_t *object, const char *key)
{
    const json_t *array = json_object_get(object, key);
    cr_assert(json_is_array(array), "no array \"%s\"", key);
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (size_t i = 0; i < json_array_size(array); i++)
        fprintf(stream, "%s%s", i ? ";" : "", json_string_value(json_array_get(array, i)));
    fclose(stream);
    return scratch_own(text);
}

int dump_count(const json_t *dump, const char *pattern)
{
    const json_t *threads = json_object_get(dump, "threads");
    int count = 0;
    for (size_t i = 0; i < json_array_size(threads); i++) {
        struct folded stack = folded_parse(scratch_format("%s 1\n", dump_joined(json_array_get(threads, i), "stack")));
        count += folded_count(&stack, pattern) > 0;
    }
    return count;
}

static bool is_in_pause(pid_t pid)
{
    AUTO_FREE char *call = file_read(NULL, "/proc/%d/syscall", pid);
#ifdef SYS_pause
    return call && strtol(call, NULL, 10) == SYS_pause;
#else
    return call && text_starts_with(call, scratch_format("%d 0x0 0x0 0x0 ", SYS_ppoll));
#endif
}

struct workload start_hung(const struct python *python, const char *child)
{
    struct workload hung = python_start(python, "py_hung.py", child);
    for (uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS; !is_in_pause(hung.pid); usleep(1000))
        cr_assert_lt(clock_now_ns(), deadline_ns, "the workload never hung");
    return hung;
}
