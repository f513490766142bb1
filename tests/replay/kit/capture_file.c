#include "kit/capture_file.h"

#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "kit/runtimes/python.h"

void give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = must_vformat(format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s\n", message);
    _Exit(1);
}

static size_t read_compressed(void *buffer, size_t size, void *file)
{
    /* One byte at a time, as the parser would otherwise take the start of the next line. */
    return size ? (size_t)gzread(file, buffer, 1) : 0;
}

json_t *capture_file_load(const char *path)
{
    gzFile file = gzopen(path, "rbe");
    if (!file)
        give_up("cannot open %s", path);
    json_t *lines = json_array();
    for (int next; (next = gzgetc(file)) >= 0;) {
        if (next == '\n')
            continue;
        gzungetc(next, file);
        json_error_t error;
        if (json_array_append_new(lines, json_load_callback(read_compressed, file, JSON_DISABLE_EOF_CHECK, &error)))
            give_up("%s, line %zu: %s", path, json_array_size(lines) + 1, error.text);
    }
    if (gzclose(file) != Z_OK || !number_at(json_array_get(lines, json_array_size(lines) - 1), "duration_ns"))
        give_up("%s is cut short", path);
    return lines;
}

void capture_file_save(const json_t *lines, const char *path)
{
    gzFile file = gzopen(path, "wb9e");
    bool is_written = file != NULL;
    for (size_t i = 0; is_written && i < json_array_size(lines); i++) {
        AUTO_FREE char *line = json_dumps(json_array_get(lines, i), JSON_COMPACT);
        is_written = gzputs(file, line) > 0 && gzputc(file, '\n') > 0;
    }
    if (gzclose(file) != Z_OK || !is_written)
        give_up("cannot write %s", path);
}

uint64_t number_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_true(value) ? 1 : (uint64_t)json_integer_value(value);
}

void set_number(json_t *object, const char *key, uint64_t number)
{
    if (number)
        json_object_set_new(object, key, json_integer((json_int_t)number));
}

static const char hex_digits[] = "0123456789abcdef";

json_t *bytes_to_json(const void *bytes, size_t size)
{
    AUTO_FREE char *text = must_alloc(2 * size + 1);
    for (size_t i = 0; i < size; i++) {
        text[2 * i] = hex_digits[((const uint8_t *)bytes)[i] >> 4];
        text[2 * i + 1] = hex_digits[((const uint8_t *)bytes)[i] & 15];
    }
    return json_stringn(text, 2 * size);
}

uint8_t *bytes_from_json(const json_t *json, size_t *size)
{
    const char *text = json_string_value(json);
    if (!text || text[strspn(text, hex_digits)])
        give_up("expected bytes in hex");
    *size = strlen(text) / 2;
    uint8_t *bytes = must_alloc(*size + 1);
    for (size_t i = 0; i < *size; i++)
        bytes[i] = (uint8_t)((strchr(hex_digits, text[2 * i]) - hex_digits) << 4 |
                             (strchr(hex_digits, text[2 * i + 1]) - hex_digits));
    return bytes;
}

/* Each code_*() function below lists a struct's fields once, and serves both to write them and to read them. */
struct codec {
    json_t *object;
    bool is_writing;
};

static uint64_t code_number(struct codec codec, const char *key, uint64_t number)
{
    if (codec.is_writing)
        set_number(codec.object, key, number);
    return number_at(codec.object, key);
}

static unsigned code_choice(struct codec codec, const char *key, unsigned value, const char *const *names, size_t count)
{
    if (codec.is_writing && (value >= count || !names[value]))
        give_up("capture files have no name for %s %u", key, value);
    if (codec.is_writing)
        json_object_set_new(codec.object, key, json_string(names[value]));
    const char *name = json_string_value(json_object_get(codec.object, key));
    for (unsigned i = 0; name && i < count; i++)
        if (names[i] && strcmp(names[i], name) == 0)
            return i;
    if (name)
        give_up("unknown %s: %s", key, name);
    return value;
}

static void code_text(struct codec codec, const char *key, char **text)
{
    const char *stored = json_string_value(json_object_get(codec.object, key));
    if (codec.is_writing && *text && json_object_set_new(codec.object, key, json_string(*text)))
        give_up("%s is not UTF-8", *text);
    if (!codec.is_writing && stored)
        *text = must_strdup(stored);
}

static void code_fixed_text(struct codec codec, const char *key, char *text, size_t size)
{
    if (codec.is_writing)
        code_text(codec, key, &(char *){*text ? text : NULL});
    else
        snprintf(text, size, "%s", json_string_value(json_object_get(codec.object, key)) ?: "");
}

/* The object at that index of the list `key`. */
static struct codec code_element(struct codec codec, const char *key, size_t index)
{
    if (codec.is_writing && index == 0)
        json_object_set_new(codec.object, key, json_array());
    if (codec.is_writing)
        json_array_append_new(json_object_get(codec.object, key), json_object());
    return (struct codec){json_array_get(json_object_get(codec.object, key), index), codec.is_writing};
}

static struct codec code_part(struct codec codec, const char *key)
{
    if (codec.is_writing)
        json_object_set_new(codec.object, key, json_object());
    return (struct codec){json_object_get(codec.object, key), codec.is_writing};
}

#define NUMBER(codec, key, field) ((field) = (__typeof__(field))code_number(codec, key, (uint64_t)(field)))
#define CHOICE(codec, key, field, names) ((field) = code_choice(codec, key, field, names, COUNT_OF(names)))

#define LIST(codec, key, array, code_item) \
    do { \
        if (!(codec).is_writing && json_array_size(json_object_get((codec).object, key))) { \
            (array)->count = (array)->capacity = json_array_size(json_object_get((codec).object, key)); \
            (array)->items = must_zalloc((array)->count * sizeof *(array)->items); \
        } \
        for (size_t index = 0; index < (array)->count; index++) \
            code_item(code_element(codec, key, index), &(array)->items[index]); \
    } while (0)

#define BYTES(codec, key, array) \
    do { \
        if ((codec).is_writing && (array)->count) \
            json_object_set_new((codec).object, key, bytes_to_json((array)->items, (array)->count)); \
        if (!(codec).is_writing && json_object_get((codec).object, key)) { \
            (array)->items = bytes_from_json(json_object_get((codec).object, key), &(array)->count); \
            (array)->capacity = (array)->count; \
        } \
    } while (0)

static const char *const states[] = {[THREAD_RUNNING] = "running",
                                     [THREAD_RUNNABLE] = "runnable",
                                     [THREAD_SLEEPING] = "sleeping",
                                     [THREAD_DISK] = "disk",
                                     [THREAD_STOPPED] = "stopped"};
static const char *const lock_kinds[] = {
    [LOCK_MUTEX] = "mutex",   [LOCK_RWLOCK] = "rwlock", [LOCK_OWNERLESS] = "ownerless", [LOCK_GIL] = "gil",
    [LOCK_FILE] = "file",     [LOCK_OTHER] = "other",   [LOCK_FUTEX] = "futex",         [LOCK_SEMAPHORE] = "semaphore",
    [LOCK_OBJECT] = "python", [LOCK_LOOP] = "loop"};

/* Left out if it is WAIT_NONE. */
static enum wait_kind code_wait_kind(struct codec codec, const char *key, enum wait_kind kind)
{
    const char *names[WAIT_KIND_COUNT];
    for (int i = 0; i < WAIT_KIND_COUNT; i++)
        names[i] = wait_kind_name(i);
    return codec.is_writing && kind == WAIT_NONE ? kind : CHOICE(codec, key, kind, names);
}

static size_t read_names(const json_t *list, const char **names, size_t capacity)
{
    if (json_array_size(list) > capacity)
        give_up("more than %zu names", capacity);
    for (size_t i = 0; i < json_array_size(list); i++)
        names[i] = json_string_value(json_array_get(list, i));
    return json_array_size(list);
}

void options_from_json(json_t *json, struct capture_options *options)
{
    static const char *const backends[] = {[BACKEND_EBPF] = "ebpf", [BACKEND_PTRACE] = "ptrace"};
    static const char *const modes[] = {
        [MODE_CPU] = "cpu", [MODE_WALL] = "wall", [MODE_OFF_CPU] = "off-cpu", [MODE_MEMORY] = "memory"};
    static const char *const roles[] = {
        [LOCK_ROLE_ANY] = "any", [LOCK_ROLE_HOLDER] = "holder", [LOCK_ROLE_WAITER] = "waiter"};
    *options = (struct capture_options){0};
    struct codec codec = {json, false}, locks = code_part(codec, "locks");
    NUMBER(codec, "pid", options->pid);
    NUMBER(codec, "uses_installed_files", options->uses_installed_files);
    NUMBER(codec, "attach_after_ms", options->attach_after_ms);

    struct recorder_options *recorder = &options->recorder;
    *recorder = (struct recorder_options){
        .scope = {.kind = number_at(json, "subprocesses") ? SCOPE_TREE : SCOPE_PIDS,
                  .pids = &options->pid,
                  .pid_count = 1,
                  .is_launched = !options->attach_after_ms},
        .sampling.has_timeline = true,
        .threads.keeps_apart = true,
        .threads.globs = options->thread_globs,
        .threads.glob_count =
            read_names(json_object_get(json, "threads"), options->thread_globs, COUNT_OF(options->thread_globs)),
        .locks.is_wanted = locks.object != NULL,
        .locks.names = options->lock_names,
        .locks.name_count =
            read_names(json_object_get(locks.object, "names"), options->lock_names, COUNT_OF(options->lock_names)),
    };
    CHOICE(codec, "backend", recorder->backend, backends);
    CHOICE(codec, "mode", recorder->sampling.mode, modes);
    NUMBER(codec, "rate_hz", recorder->sampling.rate_hz);
    NUMBER(codec, "duration_ns", recorder->sampling.duration_ns);
    NUMBER(codec, "kernel", recorder->stacks.kernel);
    NUMBER(codec, "native", recorder->stacks.native);
    CHOICE(locks, "role", recorder->locks.role, roles);
    NUMBER(locks, "lists_holds", recorder->locks.lists_holds);
    NUMBER(locks, "lists_uncontended", recorder->locks.lists_uncontended);
    NUMBER(locks, "times_holds", recorder->locks.times_holds);
    NUMBER(locks, "threshold_ns", recorder->locks.threshold_ns);
    if (recorder->backend == BACKEND_AUTO || !recorder->sampling.rate_hz)
        give_up("the options must have a backend and a rate_hz");
    if (recorder->stacks.kernel && !options->uses_installed_files)
        give_up("the kernel's symbols are not stored, so kernel needs uses_installed_files");
}

static void code_progress(struct codec codec, struct backend_progress *progress)
{
    NUMBER(codec, "settled_ns", progress->settled_ns);
    NUMBER(codec, "used_cpu_ns", progress->used_cpu_ns);
    NUMBER(codec, "swept_weight", progress->swept_weight);
    NUMBER(codec, "passed_over_weight", progress->passed_over_weight);
    NUMBER(codec, "pending_weight", progress->pending_weight);
    for (int i = 0; i < TALLY_COUNT; i++)
        NUMBER(codec, tally_key(i), progress->tallies[i]);
}

const char *tally_key(enum tally tally)
{
    static const char *const keys[TALLY_COUNT] = {
        [TALLY_LOST] = "lost",       [TALLY_TRUNCATED] = "truncated",   [TALLY_UNNAMED] = "unnamed",
        [TALLY_GUESSED] = "guessed", [TALLY_LATE_TICKS] = "late_ticks", [TALLY_RESTARTED_CALLS] = "restarted_calls"};
    if (!keys[tally])
        give_up("capture files have no name for tally %d", tally);
    return keys[tally];
}

json_t *progress_to_json(struct backend_progress *progress)
{
    struct codec codec = {json_object(), true};
    code_progress(codec, progress);
    return codec.object;
}

struct backend_progress progress_from_json(json_t *json)
{
    struct backend_progress progress = {0};
    code_progress((struct codec){json, false}, &progress);
    return progress;
}

/* By their numbers in DWARF. */
static void code_registers(struct codec codec, struct registers *registers)
{
    NUMBER(codec, "known", registers->known);
    for (int i = 0; i < REGISTER_COUNT; i++) {
        AUTO_FREE char *key = must_format("%d", i);
        NUMBER(codec, key, registers->values[i]);
    }
}

static void code_segment(struct codec codec, struct stack_segment *segment)
{
    NUMBER(codec, "address", segment->runtime_address);
    NUMBER(codec, "size", segment->size);
    NUMBER(codec, "offset", segment->offset);
}

static void code_address(struct codec codec, uint64_t *address)
{
    NUMBER(codec, "address", *address);
}

static void code_held_lock(struct codec codec, struct held_lock *held)
{
    NUMBER(codec, "address", held->address);
    if (held->kind || !codec.is_writing)
        CHOICE(codec, "kind", held->kind, lock_kinds);
}

static void code_wait(struct codec codec, struct lock_wait *wait)
{
    NUMBER(codec, "address", wait->address);
    NUMBER(codec, "is_lock", wait->is_lock);
    NUMBER(codec, "may_be_mutex", wait->may_be_mutex);
    if (wait->address)
        CHOICE(codec, "kind", wait->kind, lock_kinds);
    NUMBER(codec, "futex_offset", wait->futex_offset);
    NUMBER(codec, "inner_owner", wait->inner_owner);
    NUMBER(codec, "shared_key", wait->shared_key);
    code_text(codec, "name", &wait->name);
}

/* Each runtime's parts are stored under a name of their own, and so far there is one. */
static enum runtime_id stored_runtime(struct codec codec, enum runtime_id id)
{
    if (codec.is_writing && id != RUNTIME_PYTHON)
        give_up("capture files have no place for runtime %d", id);
    return RUNTIME_PYTHON;
}

static void code_runtime_item(struct codec codec, struct runtime_item *item)
{
    static const char *const kinds[] = {[ITEM_FRAME] = "frame", [ITEM_ENTRY] = "entry"};
    CHOICE(codec, "kind", item->kind, kinds);
    NUMBER(codec, "value", item->value);
    NUMBER(codec, "offset", item->bytecode_offset);
}

static void code_runtime_stack(struct codec codec, struct capture *capture)
{
    NUMBER(codec, "gil", capture->runtime.global_lock);
    NUMBER(codec, "gil_interpreter", capture->runtime.global_lock_number);
    NUMBER(codec, "holds_gil", capture->runtime.holds_global_lock);
    NUMBER(codec, "collector_position", capture->runtime.collector_position);
    NUMBER(codec, "collector_depth", capture->runtime.collector_depth);
    NUMBER(codec, "has_frames", capture->runtime.has_frames);
    NUMBER(codec, "is_complete", capture->runtime.is_complete);
    LIST(codec, "items", &capture->runtime_items, code_runtime_item);
    if (capture->runtime.has_frames || capture->runtime.global_lock)
        capture->runtime.runtime_id = stored_runtime(codec, capture->runtime.runtime_id);
}

static void code_capture(struct codec codec, struct capture *capture)
{
    static const char *const places[] = {
        [IN_PROGRAM] = "program", [IN_EXEC] = "exec", [IN_EXIT] = "exit", [IN_KERNEL_WORKER] = "kernel_worker"};
    NUMBER(codec, "weight", capture->weight);
    NUMBER(codec, "guessed_weight", capture->guessed_weight);
    NUMBER(codec, "is_uncaught", capture->is_uncaught);
    CHOICE(codec, "state", capture->state, states);
    CHOICE(codec, "in", capture->whereabouts, places);
    NUMBER(codec, "inner_tid", capture->inner_tid);
    NUMBER(codec, "pthread", capture->pthread);
    NUMBER(codec, "system_call", capture->system_call);
    code_registers(code_part(codec, "registers"), &capture->registers);
    NUMBER(codec, "stack_top", capture->stack.top);
    LIST(codec, "stack_segments", &capture->stack.segments, code_segment);
    BYTES(codec, "stack", &capture->stack.bytes);
    LIST(codec, "kernel_frames", &capture->kernel_frames, code_address);
    LIST(codec, "held", &capture->held, code_held_lock);
    NUMBER(codec, "held_loop", capture->held_loop);
    code_wait(code_part(codec, "wait"), &capture->wait);
    capture->wait_kind = code_wait_kind(codec, "wait_kind", capture->wait_kind);
    code_runtime_stack(code_part(codec, "python"), capture);
}

static void code_repeat(struct codec codec, struct repeat *repeat)
{
    NUMBER(codec, "tid", repeat->tid);
    NUMBER(codec, "weight", repeat->weight);
    CHOICE(codec, "state", repeat->state, states);
}

static void code_copied_code(struct codec codec, struct copied_code *code)
{
    static const char *const parts[] = {[CODE_NAME] = "name", [CODE_FILE] = "file", [CODE_LINE_TABLE] = "lines"};
    NUMBER(codec, "fingerprint", code->header.fingerprint);
    NUMBER(codec, "minor", code->header.version);
    code->header.runtime_id = stored_runtime(codec, code->header.runtime_id);
    NUMBER(codec, "first_line", code->header.first_line);
    struct codec sizes = code_part(codec, "sizes"), widths = code_part(codec, "widths");
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        NUMBER(sizes, parts[i], code->header.parts[i].size);
        NUMBER(widths, parts[i], code->header.parts[i].width);
    }
    BYTES(codec, "bytes", &code->bytes);
}

static void code_mapping(struct codec codec, struct mapped_code *code)
{
    NUMBER(codec, "start", code->start);
    NUMBER(codec, "end", code->end);
    NUMBER(codec, "file_offset", code->file_offset);
    code_text(codec, "path", &code->path);
    code_number(codec, "has_file", code->fd >= 0);
    NUMBER(codec, "is_moved_text", code->is_moved_text);
    NUMBER(codec, "inner_pid", code->inner_pid);
    if (codec.is_writing && code->runtime.binary)
        json_object_set_new(codec.object, "python", python_instance_to_json(&code->runtime));
    if (!codec.is_writing && json_object_get(codec.object, "python"))
        code->runtime = python_instance_from_json(json_object_get(codec.object, "python"));
}

static void code_range(struct codec codec, struct listed_code *range)
{
    NUMBER(codec, "start", range->start);
    NUMBER(codec, "end", range->end);
}

static void code_waiter(struct codec codec, struct reported_waiter *waiter)
{
    NUMBER(codec, "pid", waiter->pid);
    NUMBER(codec, "tid", waiter->tid);
    NUMBER(codec, "waited_ns", waiter->waited_ns);
}

static void code_hold(struct codec codec, struct hold_report *hold)
{
    NUMBER(codec, "address", hold->address);
    NUMBER(codec, "start_ns", hold->start_ns);
    NUMBER(codec, "duration_ns", hold->duration_ns);
    NUMBER(codec, "error_ns", hold->error_ns);
    NUMBER(codec, "proved_ns", hold->proved_ns);
    LIST(codec, "waiters", &hold->waiters, code_waiter);
    NUMBER(codec, "successor", hold->successor);
    NUMBER(codec, "began_earlier", hold->began_earlier);
    NUMBER(codec, "is_open", hold->is_open);
    NUMBER(codec, "is_final", hold->is_final);
    NUMBER(codec, "is_doubtful", hold->is_doubtful);
}

static void code_wake(struct codec codec, struct wake_report *wake)
{
    const char *sources[WAKE_SOURCE_COUNT];
    for (int i = 0; i < WAKE_SOURCE_COUNT; i++)
        sources[i] = wake_source_name(i);
    NUMBER(codec, "waker_pid", wake->waker_pid);
    NUMBER(codec, "waker_tid", wake->waker_tid);
    code_fixed_text(codec, "waker_name", wake->waker_name, sizeof wake->waker_name);
    CHOICE(codec, "source", wake->source, sources);
    wake->via = code_wait_kind(codec, "via", wake->via);
}

static const char *const event_types[] = {
    [EVENT_CAPTURE] = "capture",
    [EVENT_REPEATS] = "repeats",
    [EVENT_RUNTIME_CODE] = "python_code",
    [EVENT_MAPPING] = "mapping",
    [EVENT_CODE_LISTING] = "code_listing",
    [EVENT_PROGRAM] = "program",
    [EVENT_FORK] = "fork",
    [EVENT_EXIT] = "exit",
    [EVENT_LOCK_CHANGE] = "lock_change",
    [EVENT_LOCK_SHARING] = "lock_sharing",
    [EVENT_HOLD] = "hold",
    [EVENT_HELD_TIME] = "held_time",
    [EVENT_RESIDENT] = "resident",
    [EVENT_GAP] = "gap",
    [EVENT_NOTE] = "note",
    [EVENT_WAKE] = "wake",
    [EVENT_TASKS] = "tasks",
    [EVENT_LOOP] = "loop",
    [EVENT_FREE] = "free",
    [EVENT_CGROUP] = "cgroup",
};

static void code_event(struct codec codec, struct event *event)
{
    static const char *const failures[] = {[WATCH_WORKS] = "none",
                                           [WATCH_BEGAN_LATE] = "began_late",
                                           [WATCH_UNAVAILABLE] = "unavailable",
                                           [WATCH_OVER_BUDGET] = "over_budget"};
    CHOICE(codec, "type", event->type, event_types);
    NUMBER(codec, "ts_ns", event->ts_ns);
    NUMBER(codec, "pid", event->pid);
    NUMBER(codec, "tid", event->tid);
    NUMBER(codec, "tick", event->tick);
    code_fixed_text(codec, "name", event->name, sizeof event->name);
    switch (event->type) {
    case EVENT_CAPTURE:
        code_capture(codec, &event->capture);
        break;
    case EVENT_REPEATS:
        LIST(codec, "repeats", &event->repeats, code_repeat);
        break;
    case EVENT_RUNTIME_CODE:
        code_copied_code(codec, &event->code);
        break;
    case EVENT_MAPPING:
        code_mapping(codec, &event->mapping);
        break;
    case EVENT_CODE_LISTING:
        NUMBER(codec, "read_ns", event->listing.read_ns);
        LIST(codec, "ranges", &event->listing.ranges, code_range);
        break;
    case EVENT_FORK:
        NUMBER(codec, "parent", event->parent);
        break;
    case EVENT_LOCK_CHANGE:
        NUMBER(codec, "address", event->change.address);
        CHOICE(codec, "failure", event->change.failure, failures);
        break;
    case EVENT_LOCK_SHARING:
        NUMBER(codec, "address", event->sharing.address);
        NUMBER(codec, "shared_key", event->sharing.shared_key);
        CHOICE(codec, "kind", event->sharing.kind, lock_kinds);
        break;
    case EVENT_HOLD:
        code_hold(codec, &event->hold);
        break;
    case EVENT_LOOP:
        NUMBER(codec, "key", event->loop.key);
        NUMBER(codec, "is_running", event->loop.is_running);
        break;
    case EVENT_HELD_TIME:
        NUMBER(codec, "address", event->held_time.address);
        NUMBER(codec, "held_ns", event->held_time.held_ns);
        NUMBER(codec, "outsider", event->held_time.outsider);
        NUMBER(codec, "is_unclaimed", event->held_time.is_unclaimed);
        NUMBER(codec, "is_long", event->held_time.is_long);
        break;
    case EVENT_RESIDENT:
        NUMBER(codec, "bytes", event->resident_bytes);
        break;
    case EVENT_GAP:
        NUMBER(codec, "duration_ns", event->gap.duration_ns);
        NUMBER(codec, "weight", event->gap.weight);
        break;
    case EVENT_CGROUP:
        code_text(codec, "path", &event->cgroup);
        break;
    case EVENT_NOTE:
        code_text(codec, "text", &event->note);
        NUMBER(codec, "is_passing", event->is_passing);
        break;
    case EVENT_WAKE:
        code_wake(codec, &event->wake);
        break;
    case EVENT_TASKS:
    case EVENT_FREE:
        give_up("capture files have no place for tasks, or for the heap");
    case EVENT_PROGRAM:
    case EVENT_EXIT:
        break;
    }
}

json_t *event_to_json(struct event *event)
{
    struct codec codec = {json_object(), true};
    code_event(codec, event);
    return codec.object;
}

struct event *event_from_json(json_t *json)
{
    struct codec codec = {json, false};
    struct event *event = event_new(code_choice(codec, "type", 0, event_types, COUNT_OF(event_types)), 0, 0, 0);
    code_event(codec, event);
    return event;
}
