#include "render/report/dump_tasks.h"

#include <string.h>

#include "base/memory.h"
#include "render/report/dump_report.h"

enum {
    NAMES_SHOWN = 3
};

/* Tasks that follow each other in the inspection. */
struct group {
    const struct inspected_task *first;
    size_t count;
};

static int compare_groups(const void *a, const void *b)
{
    const struct group *first = a, *second = b;
    return COMPARE(second->count, first->count) ?: COMPARE(first->first, second->first);
}

/* The first few names in quotes, and "..." if there are more. A name that repeats the one before is left out. */
static char *list_names(const struct profile *profile, const struct group *group)
{
    char *text = must_strdup("");
    size_t count = 0;
    uint32_t last = STRING_EMPTY;
    for (size_t i = 0; i < group->count && count <= NAMES_SHOWN; i++) {
        uint32_t name = group->first[i].name;
        if (name == STRING_EMPTY || name == last)
            continue;
        last = name;
        if (++count <= NAMES_SHOWN)
            must_append(&text, "%s\"%s\"", count > 1 ? ", " : "", profile_string(profile, name));
        else
            must_append(&text, ", ...");
    }
    return text;
}

/* What the first of the tasks that await anything waits for; or else their state. */
static char *describe_state(const struct profile *profile, const struct group *group)
{
    uint32_t awaited = STRING_EMPTY;
    bool differs = false;
    for (size_t i = 0; i < group->count; i++) {
        uint32_t awaits = group->first[i].awaits;
        awaited = awaited ?: awaits;
        differs |= awaits != STRING_EMPTY && awaits != awaited;
    }
    if (awaited == STRING_EMPTY)
        return must_strdup(group->first->state);
    return must_format("waiting for %s%s", profile_string(profile, awaited), differs ? " (the first of them)" : "");
}

static void write_heading(struct document *document, const struct profile *profile, const struct group *group)
{
    const struct inspected_task *task = group->first;
    AUTO_FREE char *names = list_names(profile, group);
    AUTO_FREE char *state = describe_state(profile, group);
    int length = (int)strlen(task->plural) - (group->count == 1);
    document_line(document, "%zu %.*s of thread %d%s%s%s: %s", group->count, length, task->plural, task->tid,
                  *names ? " (" : "", names, *names ? ")" : "", state);
}

static size_t depth_of(const struct profile *profile, uint32_t stack)
{
    size_t depth = 0;
    for (; stack != STACK_EMPTY; stack = profile->stacks.items[stack].caller)
        depth++;
    return depth;
}

static void write_group(struct document *document, const struct group *group, const struct frame_names *names,
                        const struct view_options *options)
{
    const struct profile *profile = names->profile;
    document_section(document);
    write_heading(document, profile, group);
    size_t depth = 0, own_depth = depth_of(profile, group->first->own_stack);
    for (uint32_t stack = group->first->stack; stack != STACK_EMPTY; stack = profile->stacks.items[stack].caller) {
        if (depth++ == own_depth)
            document_line(document, "  awaited by");
        dump_report_write_frame(document, names, profile->stacks.items[stack].frame, *options);
    }
}

void dump_tasks_write(struct document *document, const struct inspection *inspection, pid_t pid,
                      const struct frame_names *names, const struct view_options *options)
{
    AUTO_FREE ARRAY(struct group) groups = {0};
    ARRAY_EACH(task, &inspection->tasks) {
        if (task->pid != pid)
            continue;
        if (!groups.count || inspected_task_compare_place(task, groups.items[groups.count - 1].first) != 0)
            ARRAY_PUSH(&groups, (struct group){.first = task});
        groups.items[groups.count - 1].count++;
    }
    ARRAY_SORT(&groups, compare_groups);
    ARRAY_EACH(group, &groups) {
        write_group(document, group, names, options);
    }
}

static json_t *task_json(const struct frame_names *names, const struct inspected_task *task,
                         const struct view_options *options)
{
    const struct profile *profile = names->profile;
    return JSON_OBJECT_OF({"pid", json_integer(task->pid)}, {"tid", json_integer(task->tid)},
                          {"kind", json_string(task->kind)}, {"name", json_of_string(profile, task->name)},
                          {"state", json_string(task->state)},
                          {"awaits", json_of_optional_string(profile, task->awaits)},
                          {"stack", json_of_stack(names, task->stack, options)},
                          {"own_frames", json_integer((json_int_t)depth_of(profile, task->own_stack))});
}

json_t *dump_tasks_json(const struct inspection *inspection, const struct frame_names *names,
                        const struct view_options *options)
{
    return JSON_ARRAY_OF(task, &inspection->tasks, SIZE_MAX, task_json(names, task, options));
}
