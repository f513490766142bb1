#include "sampler/capture/heap/heap_process.h"

#include <errno.h>
#include <sys/param.h>

#include "base/files.h"
#include "base/memory.h"

#define RETRY_NS (100 * NS_PER_MS)
#define PATIENCE_NS NS_PER_S /* For a new program to load the library. */
#define MAX_MAPS_AGE_NS NS_PER_S

struct heap_process *heap_process_new(struct heap_session *session, struct followed_process *process)
{
    struct proc_status status;
    bool has_own_pids = proc_read_status(process->pid, &status) && status.inner_id != process->pid;
    return MUST_COPY((struct heap_process){
        .session = session,
        .process = process,
        .link.memory_fd = -1,
        .reader = {&session->context->queue, process->pid, has_own_pids, .earliest_ns = clock_now_ns()},
        .unlinked_ns = clock_now_ns()});
}

void heap_process_free(struct heap_process *heap)
{
    heap_link_close(&heap->link);
    inner_tids_deinit(&heap->reader.tids);
    maps_watch_deinit(&heap->maps);
    free(heap);
}

/* Notes name the program and not the pid, or a build would make thousands. */
static void add_note(const struct heap_process *heap, const char *before, const char *after)
{
    event_queue_push(&heap->session->context->queue,
                     event_new_note("%s %s%s", before, heap->process->stat.name, after));
}

static void forget_code(struct heap_process *heap)
{
    maps_watch_deinit(&heap->maps);
    maps_watch_init(&heap->maps, heap->session->context, heap->process->pid);
    heap->maps.is_of_one_program = true;
    heap->knows_runtime = heap->awaits_program = false;
}

/* It changes with each library that is loaded, and costs much less to read than the mappings. */
static uint64_t read_code_size(pid_t tid)
{
    static const char label[] = "\nVmLib:";
    AUTO_FREE char *text = file_read(NULL, "/proc/%d/status", tid);
    const char *line = text ? strstr(text, label) : NULL;
    return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

/* Returns whether code was unloaded. */
static bool look_at_code(struct heap_process *heap)
{
    struct followed_process *process = heap->process;
    uint64_t code_size = read_code_size(process->reader_tid);
    if (!code_size || (!maps_watch_is_new(&heap->maps) && code_size == heap->code_size &&
                       clock_now_ns() < heap->maps.read_ns + MAX_MAPS_AGE_NS))
        return false;
    heap->code_size = code_size;
    bool was_unloaded = maps_watch_refresh(&heap->maps, process->reader_tid);
    if (process->runtime.binary && heap_process_is_linked(heap) && !TAKE_VALUE(heap->knows_runtime, true)) {
        heap_link_describe_runtime(&heap->link, &process->runtime);
        if (!heap->link.descriptor.has_runtime)
            add_note(heap, "The interpreter in",
                     " was loaded late or hides its functions, so its small objects count by the arena, for whichever "
                     "code needed a new one.");
    }
    return was_unloaded;
}

void heap_process_order(const struct heap_process *heap)
{
    const struct backend_context *context = heap->session->context;
    struct proc_stat stat;
    if (heap_process_is_linked(heap) && proc_read_stat(heap->process->reader_tid, &stat))
        heap_link_order(&heap->link, &(struct heap_orders){NS_PER_S / context->sampling->rate_hz, stat.stack_start,
                                                           heap->session->is_paused, context->stacks->native});
}

struct error *heap_process_link(struct heap_process *heap)
{
    struct heap_session *session = heap->session;
    struct backend_context *context = session->context;
    followed_check(heap->process, clock_now_ns());
    TRY(heap_link_open(&heap->link, heap->process->reader_tid));
    if (heap_link_session(&heap->link) == session->id) {
        heap_link_close(&heap->link);
        return error_new("it shares its parent's memory");
    }
    /* Most children never allocate enough for a sample, and their code need not be read. */
    bool is_read_now = heap->process->is_root || heap->link.descriptor.has_runtime || heap->awaits_program;
    forget_code(heap);
    if (is_read_now)
        look_at_code(heap);
    if (heap->link.descriptor.has_own_allocator)
        add_note(heap, "There is a malloc() in",
                 " itself, so its heap counts only by the chunks that this maps, for whichever code needed a new one.");
    heap->reader.has_ended = false;
    context->lacks_heap_library = false;
    heap_process_order(heap);
    heap_link_begin(&heap->link, session->id, context->sampling->invitation, context->followed.includes_children);
    return NULL;
}

static void try_to_link(struct heap_process *heap)
{
    uint64_t now_ns = clock_now_ns(), waited_ns = now_ns - heap->unlinked_ns;
    heap->next_try_ns = now_ns + MAX(RETRY_NS, MIN(waited_ns, PATIENCE_NS));
    struct error *error = heap_process_link(heap);
    /* An exec has freed all that the last program had. */
    if (error && heap->awaits_program && heap->process->stat.resident_bytes) {
        forget_code(heap);
        look_at_code(heap);
    }
    if (error && waited_ns > PATIENCE_NS && !heap->process->died_ns) {
        AUTO_FREE char *cause = must_format(" is not counted: %s.", error->message);
        add_note(heap, "The heap of", cause);
    }
    error_free(error);
}

/* False if the program has gone. */
static bool drain(struct heap_process *heap)
{
    struct backend_context *context = heap->session->context;
    heap_bytes *records = &heap->session->records;
    if (!heap_link_drain(&heap->link, records, &context->tallies[TALLY_LOST]))
        return false;
    heap->reader.latest_ns = clock_now_ns();
    if (records->count) {
        bool has_samples = records->count >= sizeof(struct heap_sample_record);
        heap->reader.is_code_doubtful = has_samples && look_at_code(heap);
        heap_link_release(&heap->link);
        if (!heap_records_read(&heap->reader, records->items, records->count))
            add_note(heap, "The heap library's records in", " were overwritten, so allocations and frees are missing.");
    }
    /* A record that is being written now has an earlier time. */
    heap->reader.earliest_ns = MAX(heap->reader.earliest_ns, heap->reader.latest_ns - BACKEND_BATCH_NS);
    return true;
}

void heap_process_visit(struct heap_process *heap, bool has_knocked)
{
    if (has_knocked)
        followed_check(heap->process, clock_now_ns());
    if (heap_process_is_linked(heap) && !drain(heap)) {
        heap_link_close(&heap->link);
        heap->awaits_program = !maps_watch_is_new(&heap->maps);
        heap->next_try_ns = heap->unlinked_ns = clock_now_ns();
    }
    if (!heap_process_is_linked(heap) && (has_knocked || clock_now_ns() >= heap->next_try_ns) &&
        !backend_awaits_exec(heap->session->context, heap->process))
        try_to_link(heap);
}

void heap_process_bury(struct heap_process *heap)
{
    const struct followed_process *process = heap->process;
    if (process->is_root && !heap->reader.has_ended && (heap_process_is_linked(heap) || heap->awaits_program))
        add_note(heap, "The last 25 ms of", " may be missing, as it was killed.");
    event_queue_push(&heap->session->context->queue,
                     event_new(EVENT_EXIT, process->died_ns, process->pid, process->pid));
}
