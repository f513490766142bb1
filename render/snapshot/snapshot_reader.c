#include "render/snapshot/snapshot_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/memory.h"
#include "profile/file/profile_file.h"
#include "profile/names/identity.h"
#include "profile/names/identity_parts.h"
#include "render/import/readers.h"
#include "render/snapshot/snapshot_file.h"
#include "render/snapshot/snapshot_lines.h"

#define MAKE_HINT "Make one with `perfspy snapshot -o FILE -- CMD`"
#define FOREIGN_HINT MAKE_HINT ". To compare other profiles, use `perfspy diff OLD NEW`."
#define LOCK_ROOT "[lock "

struct reader {
    struct input *input;
    struct snapshot *snapshot;
    unsigned long version;
    struct interner names;   /* Of the functions so far. */
    ARRAY(uint32_t) callers; /* The stack of the last call at each depth. */
};

/* Empty if it is not a snapshot's first line. */
static struct span version_in(struct span line)
{
    line = span_trim(line);
    struct span version = span_take_last_word(&line);
    bool is_first = span_is(span_trim_end(line), SNAPSHOT_FILE_MAGIC) && span_is_made_of(version, "0123456789");
    return is_first ? version : span_of("");
}

static bool is_first_line(struct span line)
{
    return span_size(version_in(line)) > 0;
}

/* A snapshot below a title is recognised too, so that it is refused and not misread as folded stacks. */
bool snapshot_recognises(struct span head, char line_end)
{
    return import_has_first_line(head, line_end, is_first_line);
}

static struct error *read_version(struct input *input, unsigned long *number)
{
    struct span line;
    TRY(snapshot_line_read(input, &line));
    if (!line.start)
        return error_hint(error_new("it is empty, and so not a snapshot"), MAKE_HINT ".");
    if (span_starts_with(line, IMPORT_LFS_MAGIC))
        return error_hint(error_new("it is " IMPORT_LFS_WHAT), IMPORT_LFS_HINT);
    struct span version = version_in(line);
    if (!span_size(version) && snapshot_recognises(input->unread, input->line_end))
        return error_hint(snapshot_line_error(input, "it has other text before the snapshot"),
                          "Remove that text, or put # before it.");
    if (!span_size(version))
        return error_hint(
            error_new("it is not a snapshot: line %zu is not \"" SNAPSHOT_FILE_MAGIC " N\"", input->line_number),
            FOREIGN_HINT);
    AUTO_FREE char *digits = must_strndup(version.start, span_size(version));
    *number = strtoul(digits, NULL, 10);
    if (*number > SNAPSHOT_FILE_VERSION)
        return error_hint(snapshot_line_error(input, "it is a snapshot of version %.20s, and this perfspy reads %d",
                                              digits, SNAPSHOT_FILE_VERSION),
                          "Use a newer perfspy, or measure again with this one's `perfspy snapshot`.");
    return *number ? NULL : snapshot_line_error(input, "there is no version 0");
}

static struct error *read_facts(struct input *input, struct snapshot *snapshot)
{
    unsigned mode, role;
    uint64_t rate_hz, run_count;
    TRY(snapshot_line_read_text(input, "command", &snapshot->facts.command));
    TRY(snapshot_line_read_text(input, "options", &snapshot->facts.options));
    TRY(snapshot_line_read_text(input, "locks", &snapshot->facts.locks));
    TRY(snapshot_line_read_text(input, "backend", &snapshot->facts.backend));
    TRY(snapshot_line_read_text(input, "cpu", &snapshot->facts.cpu));
    TRY(snapshot_line_read_text(input, "system", &snapshot->facts.system));
    TRY(snapshot_line_read_choice(input, "mode", snapshot_file_modes, &mode));
    TRY(snapshot_line_read_choice(input, "lock-role", snapshot_file_roles, &role));
    TRY(snapshot_line_read_count(input, "rate", 1, UINT32_MAX, &rate_hz));
    TRY(snapshot_line_read_count(input, "runs", 1, SNAPSHOT_MAX_RUNS, &run_count));
    snapshot->mode = mode;
    snapshot->lock_role = role;
    snapshot->rate_hz = (uint32_t)rate_hz;
    snapshot->run_count = run_count;
    TRY(snapshot_line_read_count(input, "lost", 0, INT64_MAX, &snapshot->lost));
    TRY(snapshot_line_read_count(input, "truncated", 0, INT64_MAX, &snapshot->truncated));
    return snapshot_line_read_count(input, "guessed", 0, INT64_MAX, &snapshot->guessed);
}

static struct error *read_loop(struct input *input, enum calibration_loop loop, calibration_list *calibrations)
{
    struct span line;
    TRY(snapshot_line_require(input, &line));
    const char *expected = calibration_loop_names[loop];
    AUTO_FREE char *start = must_format("%s:", expected), *name = NULL;
    if (!span_starts_with(span_trim_start(line), start))
        return snapshot_line_error(input, "expected \"%s\"", start);
    AUTO_FREE double *ms = must_zalloc(calibrations->count * sizeof *ms);
    TRY(snapshot_line_parse_times(input, line, calibrations->count, &name, ms));
    for (size_t run = 0; run < calibrations->count; run++) {
        if (ms[run] == 0)
            return snapshot_line_error(input, "the loop %s cannot have taken no time", expected);
        calibrations->items[run].ms[loop] = ms[run];
    }
    return NULL;
}

static struct error *read_calibrations(struct input *input, struct snapshot *snapshot)
{
    uint64_t count;
    TRY(snapshot_line_read_count(input, "loops", 0, INT64_MAX, &count));
    if (count && count != CALIBRATION_AFTER_COUNT && count != CALIBRATION_LOOP_COUNT)
        return snapshot_line_error(input, "loops must be 0, %d or %d", CALIBRATION_AFTER_COUNT, CALIBRATION_LOOP_COUNT);
    for (size_t run = 0; count && run < snapshot->run_count; run++)
        ARRAY_PUSH(&snapshot->calibrations, (struct calibration){0});
    for (enum calibration_loop loop = 0; loop < count; loop++)
        TRY(read_loop(input, loop, &snapshot->calibrations));
    return NULL;
}

static struct error *add_function(struct reader *reader, struct span line)
{
    struct snapshot *snapshot = reader->snapshot;
    AUTO_FREE char *name = NULL;
    AUTO_FREE double *own_ms = must_zalloc(snapshot->run_count * sizeof *own_ms);
    TRY(snapshot_line_parse_times(reader->input, line, snapshot->run_count, &name, own_ms));
    if (interner_add_text(&reader->names, name) < snapshot->functions.count)
        return snapshot_line_error(reader->input, "%s is listed twice", name);
    ARRAY_PUSH(&snapshot->functions, (struct snapshot_function){TAKE_POINTER(name), TAKE_POINTER(own_ms)});
    return NULL;
}

static struct error *add_call(struct reader *reader, struct span line)
{
    struct profile *stacks = &reader->snapshot->stacks;
    struct span indent = {line.start, span_trim_start(line).start};
    size_t depth = span_size(indent) / SNAPSHOT_FILE_INDENT;
    if (span_has(indent, '\t') || span_size(indent) % SNAPSHOT_FILE_INDENT || depth > reader->callers.count)
        return snapshot_line_error(reader->input, "a call must be indented by %d spaces more than its caller",
                                   SNAPSHOT_FILE_INDENT);
    AUTO_FREE char *name = NULL;
    double self_ms = 0;
    TRY(snapshot_line_parse_times(reader->input, line, 1, &name, &self_ms));

    struct frame frame = {.name = profile_add_string(stacks, name), .kind = FRAME_IMPORTED};
    size_t known = stacks->stacks.count;
    uint32_t caller = depth ? reader->callers.items[depth - 1] : STACK_EMPTY;
    uint32_t stack = profile_add_stack(stacks, caller, profile_add_frame(stacks, &frame));
    if (stack < known)
        return snapshot_line_error(reader->input, "%s is listed twice under one caller", name);
    reader->callers.count = depth;
    ARRAY_PUSH(&reader->callers, stack);
    if (self_ms > 0)
        profile_add_sample(stacks, &(struct sample){.weight = self_ms, .stack = stack});
    return import_check_limits(stacks, depth + 1);
}

/* A section gives its number of lines, so that a line lost in an edit or a merge is noticed. */
static struct error *read_section(struct reader *reader, const char *key,
                                  struct error *(*add_line)(struct reader *, struct span))
{
    uint64_t count;
    TRY(snapshot_line_read_count(reader->input, key, 0, IMPORT_MAX_CALLS, &count));
    size_t heading = reader->input->line_number;
    for (uint64_t i = 0; i < count; i++) {
        struct span line;
        TRY(snapshot_line_require(reader->input, &line));
        bool is_heading = span_is(line, "end") || span_starts_with(line, "calls: ");
        struct error *error = add_line(reader, line);
        if (error && is_heading) {
            error_free(error);
            return snapshot_line_error(reader->input, "line %zu promises %" PRIu64 " %s, and there are %" PRIu64,
                                       heading, count, key, i);
        }
        TRY(error);
    }
    return NULL;
}

static struct error *read_lines(struct reader *reader)
{
    TRY(read_version(reader->input, &reader->version));
    TRY(read_facts(reader->input, reader->snapshot));
    reader->snapshot->has_short_names = reader->version == 1;
    if (reader->version >= 2)
        TRY(read_calibrations(reader->input, reader->snapshot));
    TRY(read_section(reader, "functions", add_function));
    snapshot_sort_functions(reader->snapshot);
    TRY(read_section(reader, "calls", add_call));
    struct span line;
    TRY(snapshot_line_require(reader->input, &line));
    if (!span_is(span_trim(line), "end"))
        return snapshot_line_error(reader->input, "expected \"end\" after the calls that the file promises");
    TRY(snapshot_line_read(reader->input, &line));
    return line.start ? snapshot_line_error(reader->input, "there is more after \"end\"") : NULL;
}

static struct error *read_text(struct input *input, struct snapshot *snapshot)
{
    struct reader reader = {.input = input, .snapshot = snapshot};
    struct error *error = read_lines(&reader);
    interner_deinit(&reader.names);
    free(reader.callers.items);
    return error;
}

static struct error *read_file(const char *path, struct snapshot *snapshot)
{
    if (strcmp(path, "-") != 0 && access(path, F_OK) != 0 && errno == ENOENT)
        return error_hint(error_of_errno(ENOENT), MAKE_HINT ", or add --update to `perfspy check --baseline FILE`.");
    CLEANUP(input_close) struct input input;
    TRY(input_open(&input, path));
    if (profile_file_is_database(input.unread.start, span_size(input.unread)))
        return error_hint(error_new("it is a .perfspy profile of one run, not a snapshot"), FOREIGN_HINT);
    TRY(input_begin_text(&input));
    return input_explain(&input, read_text(&input, snapshot));
}

struct error *import_snapshot(const char *path, struct snapshot *snapshot)
{
    snapshot_init(snapshot);
    struct error *error = read_file(path, snapshot);
    return error ? error_context(error, "cannot read %s", strcmp(path, "-") == 0 ? "stdin" : path) : NULL;
}

static uint32_t add_frame(struct profile *profile, const char *identity)
{
    CLEANUP(identity_parts_deinit) struct identity_parts parts = identity_parts_read(identity);
    if (!*parts.file && !*parts.module)
        return import_frame(profile, span_of(identity), (struct frame){0});
    struct frame frame = identity_to_frame(profile, identity);
    return profile_add_frame(profile, &frame);
}

/* Views give each sample of a holder or a waiter its "[lock NAME]" root, so that frame becomes a lock again. */
static void copy_stacks(struct profile *profile, const struct profile *stacks)
{
    AUTO_FREE struct sample *copies = must_zalloc(stacks->stacks.count * sizeof *copies);
    for (size_t i = 1; i < stacks->stacks.count; i++) {
        const struct stack_node *node = &stacks->stacks.items[i];
        struct span name = span_of(profile_string(stacks, profile_frame(stacks, node->frame)->name));
        copies[i] = copies[node->caller];
        if (profile->lock_role != LOCK_ROLE_ANY && node->caller == STACK_EMPTY && span_starts_with(name, LOCK_ROOT) &&
            span_ends_with(name, "]")) {
            uint32_t lock_name = import_string(profile, (struct span){name.start + strlen(LOCK_ROOT), name.end - 1});
            copies[i].lock = (uint32_t)profile->locks.count;
            enum lock_kind kind = lock_kind_guess(profile_string(profile, lock_name));
            ARRAY_PUSH(&profile->locks, (struct profile_lock){.name = lock_name, .is_unsure = true, .kind = kind});
        } else {
            copies[i].stack = profile_add_stack(profile, copies[i].stack, add_frame(profile, name.start));
        }
    }
    ARRAY_EACH(sample, &stacks->samples) {
        copies[sample->stack].weight = sample->weight;
        profile_add_sample(profile, &copies[sample->stack]);
    }
}

void snapshot_as_profile(const struct snapshot *snapshot, struct profile *profile)
{
    profile->has_timeline = false;
    profile->command = profile_add_string(profile, snapshot->facts.command);
    profile->backend = profile_add_string(profile, snapshot->facts.backend);
    profile->mode = snapshot->mode;
    profile->lock_role = snapshot->lock_role;
    profile->rate_hz = snapshot->rate_hz;
    profile->unit = profile_add_string(profile, profile_string(&snapshot->stacks, snapshot->stacks.unit));
    profile->ns_per_weight = snapshot->stacks.ns_per_weight;
    profile_add_thread(profile, &(struct thread){0});
    copy_stacks(profile, &snapshot->stacks);
    /* These counts are sums over all runs, whereas the profile is the mean run. So they become a note, not tallies. */
    if (snapshot->lost || snapshot->truncated || snapshot->guessed)
        profile_add_note(profile,
                         "Samples in the snapshot's runs: %" PRIu64 " lost, %" PRIu64 " truncated, %" PRIu64
                         " guessed in part.",
                         snapshot->lost, snapshot->truncated, snapshot->guessed);
}

struct error *snapshot_read_as_profile(struct input *input, struct profile *profile)
{
    CLEANUP(snapshot_deinit) struct snapshot snapshot;
    snapshot_init(&snapshot);
    TRY(read_text(input, &snapshot));
    snapshot_as_profile(&snapshot, profile);
    return NULL;
}
