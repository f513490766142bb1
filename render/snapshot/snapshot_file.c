#include "render/snapshot/snapshot_file.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "profile/analysis/view.h"

#define MIN_CALL_SHARE 0.001
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

const char *const snapshot_file_modes[] = {[MODE_CPU] = "cpu", [MODE_WALL] = "wall", [MODE_OFF_CPU] = "off-cpu", NULL};
const char *const snapshot_file_roles[] = {
    [LOCK_ROLE_ANY] = "any", [LOCK_ROLE_HOLDER] = "holder", [LOCK_ROLE_WAITER] = "waiter", NULL};

bool snapshot_file_is_conflict_marker(const char *text, size_t size)
{
    static const char markers[][8] = {"<<<<<<<", "|||||||", "=======", ">>>>>>>"};
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (size >= strlen(markers[i]) && memcmp(text, markers[i], strlen(markers[i])) == 0)
            return true;
    return false;
}

/* Quotes protect text that the reader would trim or misread. The reader drops only the outer two, so nothing between
 * them needs an escape. */
static void write_text(FILE *stream, const char *text)
{
    size_t size = strlen(text);
    bool needs_quotes = !size || strchr(" #\"", *text) || text[size - 1] == ' ' ||
                        strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0 ||
                        snapshot_file_is_conflict_marker(text, size);
    fprintf(stream, needs_quotes ? "\"%s\"" : "%s", text);
}

static void write_ms(FILE *stream, double ms)
{
    AUTO_FREE char *text = must_format("%.3f", ms);
    int length = (int)strlen(text);
    while (text[length - 1] == '0')
        length--;
    fprintf(stream, " %.*s", length - (text[length - 1] == '.'), text);
}

static void write_fact(FILE *stream, const char *key, const char *text)
{
    fprintf(stream, "%s:", key);
    if (*text) {
        fputc(' ', stream);
        write_text(stream, text);
    }
    fputc('\n', stream);
}

static void write_facts(const struct snapshot *snapshot, FILE *stream)
{
    write_fact(stream, "command", snapshot->facts.command);
    write_fact(stream, "options", snapshot->facts.options);
    write_fact(stream, "locks", snapshot->facts.locks);
    write_fact(stream, "backend", snapshot->facts.backend);
    write_fact(stream, "cpu", snapshot->facts.cpu);
    write_fact(stream, "system", snapshot->facts.system);
    write_fact(stream, "mode", snapshot_file_modes[snapshot->mode]);
    write_fact(stream, "lock-role", snapshot_file_roles[snapshot->lock_role]);
    fprintf(stream, "rate: %" PRIu32 "\nruns: %zu\n", snapshot->rate_hz, snapshot->run_count);
    fprintf(stream, "lost: %" PRIu64 "\ntruncated: %" PRIu64 "\nguessed: %" PRIu64 "\n", snapshot->lost,
            snapshot->truncated, snapshot->guessed);
}

static void write_calibrations(const struct snapshot *snapshot, FILE *stream)
{
    int count = calibration_count_loops(&snapshot->calibrations);
    fprintf(stream,
            "\n# The machine's pace: the time of perfspy's own fixed loops beside each run, in ms.\nloops: %d\n",
            count);
    for (int loop = 0; loop < count; loop++) {
        fprintf(stream, "%s:", calibration_loop_names[loop]);
        ARRAY_EACH(calibration, &snapshot->calibrations) {
            write_ms(stream, calibration->ms[loop]);
        }
        fputc('\n', stream);
    }
}

static void write_functions(const struct snapshot *snapshot, FILE *stream)
{
    fprintf(stream, "\n# Each function's own time in each run, in ms.\nfunctions: %zu\n", snapshot->functions.count);
    ARRAY_EACH(function, &snapshot->functions) {
        write_text(stream, function->name);
        fputc(':', stream);
        for (size_t run = 0; run < snapshot->run_count; run++)
            write_ms(stream, function->own_ms[run]);
        fputc('\n', stream);
    }
}

/* Shows the frames by their names alone. An ordinary view would add to each name, depending on the frame's kind. */
static void view_by_name(struct view *view, const struct profile *stacks)
{
    CLEANUP(profile_deinit) struct profile names;
    profile_init(&names, false);
    profile_add_thread(&names, &(struct thread){0});
    AUTO_FREE uint32_t *copies = must_zalloc(stacks->stacks.count * sizeof *copies);
    for (size_t i = 1; i < stacks->stacks.count; i++) {
        const struct stack_node *node = &stacks->stacks.items[i];
        const char *name = profile_string(stacks, profile_frame(stacks, node->frame)->name);
        struct frame frame = {.name = profile_add_string(&names, name), .kind = FRAME_IMPORTED};
        copies[i] = profile_add_stack(&names, copies[node->caller], profile_add_frame(&names, &frame));
    }
    ARRAY_EACH(sample, &stacks->samples) {
        profile_add_sample(&names, &(struct sample){.weight = sample->weight, .stack = copies[sample->stack]});
    }
    view_init(view, &names, &(struct view_options){0});
}

/* A small call is merged into its caller. A root has none, so it is always kept. */
static bool is_kept(const struct view *view, const struct view_node *node)
{
    return node->depth == 1 || node->total >= view->nodes.items[VIEW_ROOT].total * MIN_CALL_SHARE;
}

static void write_calls(const struct profile *stacks, FILE *stream)
{
    CLEANUP(view_deinit) struct view view;
    view_by_name(&view, stacks);
    struct view_node *nodes = view.nodes.items;
    size_t count = 0;
    for (size_t i = 1; i < view.nodes.count; i++) {
        if (is_kept(&view, &nodes[i]))
            count++;
        else
            nodes[nodes[i].parent].self += nodes[i].total;
    }
    fprintf(stream, "\n# Each call below its caller, with its mean self time in ms.\ncalls: %zu\n", count);
    for (uint32_t i = 1; i < view.nodes.count; i++) {
        if (!is_kept(&view, &nodes[i]))
            continue;
        fprintf(stream, "%*s", (int)(nodes[i].depth - 1) * SNAPSHOT_FILE_INDENT, "");
        write_text(stream, view_node_label(&view, i)->text);
        fputc(':', stream);
        write_ms(stream, nodes[i].self);
        fputc('\n', stream);
    }
}

void snapshot_write(const struct snapshot *snapshot, FILE *stream)
{
    fprintf(stream, SNAPSHOT_FILE_MAGIC " %d\n", SNAPSHOT_FILE_VERSION);
    write_facts(snapshot, stream);
    write_calibrations(snapshot, stream);
    write_functions(snapshot, stream);
    write_calls(&snapshot->stacks, stream);
    fputs("\nend\n", stream);
}
