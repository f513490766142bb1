/* Spans for calls of native functions and for Qt's events, by uprobes. This is the part on the pipeline's thread. */
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "sampler/sources/probes/calls.h"
#include "sampler/sources/probes/mismatch.h"
#include "sampler/sources/probes/qt.h"
#include "sampler/sources/probes/watcher.h"
#include "sampler/sources/sources.h"
#include "symbolize/names/functions.h"

/* The watcher and the backend each get a record of an exec, with a time of its own. */
#define SAME_EXEC_NS (200 * NS_PER_US)

enum {
    MAX_EXPLAINED_PATTERNS = 8
};

struct probes {
    struct source_context *context;
    const struct trace_options *trace;
    struct error *obstacle; /* Why there can be no uprobes. Without one, there is a watcher. */
    struct watcher watcher;
    hit_list waiting;     /* Until the pipeline has got as far as their process's program. */
    struct map processes; /* Their calls, by pid. */
    struct map seen_modules;
    const char *blocked_pattern; /* The first typed one that only the obstacle keeps from being traced. */
    uint64_t suspended_ns;       /* When the probes began to go; 0 while they are in place. */
    uint64_t counted_lost;       /* The hits that the kernel lost, as far as the profile has had them. */
    bool has_qt, has_python;
};

static struct error *find_obstacle(struct probes *self)
{
    if (!self->context->can_use_ebpf)
        return error_hint(error_new("uprobes need the eBPF backend"),
                          self->context->was_ptrace_chosen ? "Leave out --backend ptrace, and run as root."
                                                           : "Run as root, or see `perfspy doctor`.");
    struct error *error =
        watcher_open(&self->watcher, self->context->scope, self->trace, &self->context->modules->debug_search);
    if (error)
        watcher_close(&self->watcher);
    return error;
}

static struct error *open_source(struct source_context *context, void **result)
{
    const struct trace_options *trace = context->trace;
    if (!trace->pattern_count && !trace->qt_events)
        return NULL;
    struct probes *self = must_zalloc(sizeof *self);
    self->context = context;
    self->trace = trace;
    self->obstacle = find_obstacle(self);
    context->probes_qt = trace->qt_events && !self->obstacle;
    *result = self;
    return NULL;
}

static void note_obstacle(const struct probes *self, const char *subject)
{
    profile_add_note(self->context->profile, "%s not traced: %s. %s", subject, self->obstacle->message,
                     self->obstacle->hint ?: "");
}

/* The watcher finds code by itself. Without one, this finds out what the user is missing. */
static void add_code(void *argument, struct process_image *image, const struct mapping *mapping)
{
    struct probes *self = argument;
    self->has_python |= image->space.interpreter.module != NULL;
    if (!self->obstacle || !map_add(&self->seen_modules, mapping->module->id))
        return;
    for (size_t i = 0; i < self->trace->pattern_count; i++) {
        const char *pattern = self->trace->patterns[i];
        CLEANUP(found_function_list_deinit) found_function_list list = functions_find(mapping->module, pattern);
        if (!list.count)
            continue;
        AUTO_FREE char *subject = must_format("The native functions that match %s are", pattern);
        note_obstacle(self, subject);
        self->context->is_traced[i] = true;
        if (i < self->trace->strict_count && !self->blocked_pattern)
            self->blocked_pattern = pattern;
    }
    uint64_t elf_address, size;
    if (self->trace->qt_events && qt_find_delivery(mapping->module, &elf_address, &size)) {
        self->has_qt = true;
        if (!image->space.interpreter.module)
            note_obstacle(self, "Qt's events are");
    }
}

static void learn_matches(struct probes *self)
{
    if (self->obstacle)
        return;
    self->has_qt = self->watcher.catalog.has_qt;
    for (size_t i = 0; i < self->trace->pattern_count; i++)
        self->context->is_traced[i] |= self->watcher.catalog.has_matched[i];
}

static struct error *check_patterns(const struct probes *self)
{
    if (self->blocked_pattern)
        return error_hint(error_new("cannot trace %s: %s", self->blocked_pattern, self->obstacle->message), "%s",
                          self->obstacle->hint ?: "See `perfspy doctor`.");
    for (size_t i = 0; i < self->trace->strict_count; i++) {
        const char *pattern = self->trace->patterns[i];
        if (self->context->is_traced[i])
            continue;
        AUTO_FREE char *advice = mismatch_explain(self->context->modules, pattern);
        return error_hint(error_new("cannot trace %s: no function matches it", pattern), "%s",
                          advice
                              ?: "Write it as a flamegraph shows it. A stripped binary needs its debug file: see "
                                 "--debug-dir.");
    }
    return NULL;
}

static struct error *prepare(void *argument)
{
    struct probes *self = argument;
    const struct profile *profile = self->context->profile;
    bool is_launched = self->context->scope->is_launched;
    if (!self->obstacle)
        TRY(watcher_attach(&self->watcher, is_launched ? profile_string(profile, profile->command) : NULL));
    learn_matches(self);
    /* A launched command may yet load the function, and Python may have a callable of that name. */
    return is_launched || self->has_python ? NULL : check_patterns(self);
}

static void start(void *argument)
{
    struct probes *self = argument;
    if (self->obstacle)
        return;
    MAP_EACH(entry, &self->processes) {
        calls_end_all(entry->pointer, self->suspended_ns);
    }
    self->suspended_ns = 0;
    struct error *error = self->watcher.is_attached ? NULL : watcher_attach(&self->watcher, NULL);
    error = error ?: watcher_start(&self->watcher);
    if (error) {
        watcher_detach(&self->watcher);
        profile_add_note(self->context->profile, "Tracing by uprobes has stopped: %s.", error->message);
    }
    error_free(error);
}

static uint64_t deadline_ns(const struct probes *self)
{
    uint64_t duration_ns = self->context->sampling->duration_ns;
    return MIN(duration_ns ? self->context->profile->start_ns + duration_ns : UINT64_MAX,
               self->suspended_ns ?: UINT64_MAX);
}

static void add_hit(struct probes *self, struct process_image *image, const struct hit *hit)
{
    uint64_t start_ns = self->context->profile->start_ns;
    if (!start_ns || hit->probe.ts_ns < start_ns || hit->probe.ts_ns > deadline_ns(self))
        return;
    struct calls *calls = map_get_pointer(&self->processes, (uint64_t)image->pid);
    if (!calls) {
        calls = MUST_COPY((struct calls){.context = self->context, .image = image});
        map_put_pointer(&self->processes, (uint64_t)image->pid, calls);
    }
    calls_add_hit(calls, hit);
}

/* `closing` may be NULL. If not, it gets its hits up to `closed_ns`. */
static void add_hits(struct probes *self, const struct process_image *closing, uint64_t closed_ns)
{
    hit_list fresh = inbox_take_hits(&self->watcher.inbox);
    ARRAY_APPEND(&self->waiting, &fresh);
    free(fresh.items);
    size_t kept = 0;
    ARRAY_EACH(hit, &self->waiting) {
        pid_t pid = (pid_t)hit->probe.pid;
        /* While all images are being closed, the others may have been freed. */
        struct process_image *image =
            !closing || closing->pid == pid ? process_table_find(self->context->processes, pid) : NULL;
        uint64_t program_ns = image && !closing ? inbox_program_time(&self->watcher.inbox, pid) : 0;
        if (image && (closing ? hit->probe.ts_ns <= closed_ns : program_ns <= image->program_ns + SAME_EXEC_NS))
            add_hit(self, image, hit);
        else if (hit->function)
            self->waiting.items[kept++] = *hit;
    }
    self->waiting.count = kept;
}

static void add_notes(struct probes *self)
{
    AUTO_FREE note_list notes = inbox_take_notes(&self->watcher.inbox);
    ARRAY_EACH(note, &notes) {
        profile_add_note(self->context->profile, "%s", *note);
        free(*note);
    }
}

static void work(void *argument)
{
    struct probes *self = argument;
    if (self->obstacle)
        return;
    add_hits(self, NULL, 0);
    add_notes(self);
}

/* With perfspy stopped, nothing would take away the probes of a function that overspends. */
static void suspend(void *argument)
{
    struct probes *self = argument;
    if (self->obstacle)
        return;
    self->suspended_ns = clock_now_ns();
    watcher_detach(&self->watcher);
}

static void close_image(void *argument, struct process_image *image, uint64_t ts_ns)
{
    struct probes *self = argument;
    if (self->obstacle)
        return;
    add_hits(self, image, ts_ns);
    struct calls *calls = map_get_pointer(&self->processes, (uint64_t)image->pid);
    if (calls)
        calls_end_all(calls, MIN(ts_ns, deadline_ns(self)));
    free(calls);
    map_remove(&self->processes, (uint64_t)image->pid);
    inbox_forget_program_time(&self->watcher.inbox, image->pid, ts_ns);
}

/* Also gives up on the hits that have been waiting since `until_ns`. */
static void count_lost(struct probes *self, uint64_t until_ns)
{
    struct profile *profile = self->context->profile;
    uint64_t lost = uprobes_count_lost(&self->watcher.uprobes);
    profile->lost_events += lost - TAKE_VALUE(self->counted_lost, lost);
    ARRAY_SIFT(hit, &self->waiting, hit->probe.ts_ns > until_ns,
               profile->lost_events += (hit->probe.roles & ROLE_ENTRY) != 0);
}

static void cut(void *argument, uint64_t end_ns)
{
    struct probes *self = argument;
    if (!self->obstacle)
        count_lost(self, end_ns - MIN(end_ns, NS_PER_S));
}

static void renumber(void *argument, struct copier *copier)
{
    struct probes *self = argument;
    MAP_EACH(entry, &self->processes) {
        calls_renumber(entry->pointer, copier);
    }
    /* The ids of modules that have gone are given out again. */
    map_deinit(&self->seen_modules);
}

static void explain_mismatches(const struct probes *self)
{
    for (size_t i = 0, count = 0; i < self->trace->pattern_count && count < MAX_EXPLAINED_PATTERNS; i++) {
        if (self->context->is_traced[i])
            continue;
        count++;
        AUTO_FREE char *advice = mismatch_explain(self->context->modules, self->trace->patterns[i]);
        if (advice)
            profile_add_note(self->context->profile, "No function matched %s, so it was not traced. %s",
                             self->trace->patterns[i], advice);
        self->context->is_traced[i] = advice != NULL;
    }
}

static void complete_profile(struct probes *self, uint64_t end_ns)
{
    struct profile *profile = self->context->profile;
    learn_matches(self);
    if (!self->has_python)
        explain_mismatches(self);
    if (self->trace->qt_events && !self->has_qt && !self->context->has_qt_by_sdk)
        profile_add_note(profile, "No Qt event was traced, as the target never loaded the QtCore of Qt 5 or 6.");
    if (self->obstacle)
        return;
    add_notes(self);
    count_lost(self, end_ns);
    if (self->watcher.longest_delay_ns)
        profile_add_note(profile,
                         "Code that was loaded or forked during the recording had its probes within %.0f ms. Calls "
                         "before that have no spans.",
                         (double)self->watcher.longest_delay_ns / (double)NS_PER_MS + 0.5);
}

static void close_source(void *argument, uint64_t end_ns)
{
    struct probes *self = argument;
    if (!self->obstacle)
        watcher_detach(&self->watcher);
    if (end_ns)
        complete_profile(self, end_ns);
    if (!self->obstacle)
        watcher_close(&self->watcher);
    error_free(self->obstacle);
    free(self->waiting.items);
    map_deinit(&self->processes);
    map_deinit(&self->seen_modules);
    free(self);
}

const struct event_source probe_source = {
    .open = open_source,
    .prepare = prepare,
    .start = start,
    .suspend = suspend,
    .add_code = add_code,
    .work = work,
    .close_image = close_image,
    .cut = cut,
    .renumber = renumber,
    .close = close_source,
};
