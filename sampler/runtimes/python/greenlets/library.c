#include "sampler/runtimes/python/greenlets/library.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "symbolize/remote_memory.h"
#include "symbolize/runtimes/python/dicts.h"

#define USER_CLASS "N8greenlet12UserGreenletE"
#define MAIN_CLASS "N8greenlet12MainGreenletE"
#define MAIN_STACK_STOP UINT64_MAX
#define UNKNOWN_LAYOUT \
    "The target's greenlets cannot be read, as perfspy does not know its version of the greenlet package."
#define MAX_PROBE_NS (20 * NS_PER_MS)
#define MAX_ONLY_PROBE_NS NS_PER_S
#define MIN_PROBE_INTERVAL_NS (20 * NS_PER_MS)

#define DTV_READ python_read_word
#include "bpf/dtv.h"

enum {
    WORD_SIZE = sizeof(uint64_t),
    MIN_ADDRESS = 1 << 16,
    MAX_THREADS = 16384,
    PROBE_TIME_DIVISOR = 200, /* Looking for a first main greenlet takes at most this part of the time. */

    /* The DTV is a thread's table of pointers to each library's thread-local variables. */
    MAX_DTV_WORDS = 512,
    MAX_VARIABLE_WORDS = 4,
    MAX_STATIC_WORDS = 768,    /* From a pthread_t to the end of the variables that have a fixed place. */
    VTABLE_SEARCH_WORDS = 512, /* On each side of the main greenlet's. */

    /* A body has stack_start, stack_stop, stack_copy, stack_saved, stack_prev, context and top_frame in a row. */
    SAVED_AFTER_START = 3,
    TOP_FRAME_AFTER_START = 6,
    PARENT_AFTER_MAIN = 2,

    /* Of an object in a free-threaded build, which counts its owner's references apart from other threads'. */
    LOCAL_REFERENCES_OFFSET = 12,
    SHARED_REFERENCES_OFFSET = 16,
    SHARED_REFERENCES_SHIFT = 2,
};

struct python_reader greenlet_cached_reader(const struct task_reading *reading)
{
    struct python_reader reader = python_reader_for(python_interpreter_of(reading->instance), reading->tid);
    reader.cache = reading->code->memory;
    return reader;
}

static const char *problem_of_version(const char *version, uint32_t python_minor)
{
    if (strverscmp(version, "2") < 0)
        return "The target's greenlets cannot be read, as its greenlet package is older than 2.0. Upgrade that.";
    /* Until then, a suspended greenlet's frames were linked through a C stack that is no longer in its place. */
    if (python_minor >= 12 && strverscmp(version, "3.0.3") < 0)
        return "The target's greenlets cannot be read: from Python 3.12, that needs greenlet 3.0.3 or later.";
    return NULL;
}

static bool find_type(struct greenlet_library *library, const struct task_reading *reading)
{
    if (library->layout.type)
        return library->is_new_enough;
    const struct python_interpreter *interpreter = python_interpreter_of(reading->instance);
    struct python_reader reader = python_reader_for(interpreter, reading->tid);
    uint64_t module = python_find_module(&library->module_search, interpreter, &reader,
                                         python_runtime_address(reading->instance), "greenlet");
    uint64_t type = module ? python_read_attribute(&reader, module, "greenlet") : 0;
    AUTO_FREE char *version =
        type ? python_read_name(&reader, python_read_attribute(&reader, module, "__version__")) : NULL;
    if (!version || !python_type_inherits(&reader, type, "greenlet.greenlet"))
        return false;
    library->layout.type = type;
    library->layout.object_size = python_read_u32(&reader, type + reader.layout->type_basic_size);
    library->problem = problem_of_version(version, reader.layout->minor);
    library->is_new_enough = !library->problem;
    return library->is_new_enough;
}

/* The word before a vtable points to the class's type_info, whose second word points to its name. */
static bool is_class(struct python_reader *reader, uint64_t type_info, const char *name)
{
    char own[PYTHON_TYPE_NAME_SIZE];
    return python_read_c_string(reader, python_read_word(reader, type_info + WORD_SIZE), own, sizeof own) &&
           strcmp(own, name) == 0;
}

static uint64_t find_user_vtable(struct python_reader *reader, uint64_t main_vtable)
{
    const uint64_t reach = (uint64_t)VTABLE_SEARCH_WORDS * WORD_SIZE, start = main_vtable - reach;
    for (uint64_t vtable = start; vtable - start < 2 * reach; vtable += WORD_SIZE) {
        uint64_t type_info = python_read_word(reader, vtable - WORD_SIZE);
        if (type_info - start < 2 * reach && !python_read_word(reader, vtable - 2ULL * WORD_SIZE) &&
            is_class(reader, type_info, USER_CLASS))
            return vtable;
    }
    return 0;
}

/* A main greenlet's stack has no end, and its body ends with its object and its thread's state. */
static bool measure(struct python_reader *reader, uint64_t state, uint64_t object, struct greenlet_layout *layout)
{
    uint64_t body = python_read_word(reader, greenlet_body_pointer(layout, object));
    uint64_t words[GREENLET_MAX_BODY_SIZE / WORD_SIZE];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = python_read_word(reader, body + i * WORD_SIZE);
    const uint32_t limit = COUNT_OF(words) - PARENT_AFTER_MAIN - 2;
    uint32_t stop = 2;
    while (stop < limit && words[stop] != MAIN_STACK_STOP)
        stop++;
    uint32_t end = stop + TOP_FRAME_AFTER_START;
    while (end < limit && (words[end] != object || words[end + 1] != state))
        end++;
    if (end >= limit || !is_class(reader, python_read_word(reader, words[0] - WORD_SIZE), MAIN_CLASS))
        return false;

    layout->main_vtable = words[0];
    layout->user_vtable = find_user_vtable(reader, words[0]);
    layout->stack_start = stop - 1;
    layout->stack_saved = layout->stack_start + SAVED_AFTER_START;
    layout->top_frame = layout->stack_start + TOP_FRAME_AFTER_START;
    layout->main_object = end;
    layout->main_state = end + 1;
    /* From greenlet 3.1, every body begins with its object. */
    bool is_object_first = words[1] == object;
    layout->user_object = is_object_first ? 1 : end;
    layout->user_main = is_object_first ? end : end + 1;
    layout->user_parent = layout->user_main + PARENT_AFTER_MAIN;
    layout->word_count = layout->user_parent + 1;
    return layout->user_vtable != 0;
}

static uint64_t read_pointee(struct python_reader *reader, uint64_t base, uint32_t word)
{
    return base < MIN_ADDRESS || base % WORD_SIZE ? 0 : python_read_word(reader, base + (uint64_t)word * WORD_SIZE);
}

static uint64_t dtv_of(struct python_reader *reader, uint64_t pthread)
{
    return dtv_find(reader, pthread, pthread_is_from_glibc(reader, pthread));
}

/* A thread's state begins with its main greenlet. */
static void probe_state(struct greenlet_library *library, struct python_reader *reader, uint64_t state)
{
    uint64_t object = read_pointee(reader, state, 0);
    if (read_pointee(reader, object, reader->layout->object_type / WORD_SIZE) != library->layout.type)
        return;
    library->has_layout = measure(reader, state, object, &library->layout);
    library->problem = library->has_layout ? NULL : UNKNOWN_LAYOUT;
}

/* Any word of the DTV is tried, as its entries differ with the libc. A library that uses TLS descriptors may have no
 * entry: glibc gives its variables a fixed place if there is room. */
static void probe_thread(struct greenlet_library *library, struct python_reader *reader, uint64_t pthread)
{
    uint64_t dtv = dtv_of(reader, pthread);
    /* musl has the number of entries in the first word. glibc has it before that, and two words for each. */
    uint64_t length = MAX(python_read_word(reader, dtv), python_read_word(reader, dtv - 2ULL * WORD_SIZE));
    library->static_offset = 0;
    for (uint32_t i = 0; i < MAX_DTV_WORDS && i / 2 <= length && !library->has_layout; i++) {
        uint64_t variables = read_pointee(reader, dtv, i);
        for (uint32_t j = 0; j < MAX_VARIABLE_WORDS && !library->has_layout; j++) {
            library->dtv_word = i;
            library->variable_word = j;
            probe_state(library, reader, read_pointee(reader, variables, j));
        }
    }
    for (int64_t i = 1; i < MAX_STATIC_WORDS && !library->has_layout; i++) {
        library->static_offset = (uint64_t)(i * STATIC_TLS_DIRECTION) * WORD_SIZE;
        probe_state(library, reader, python_read_word(reader, pthread + library->static_offset));
    }
}

static uint64_t state_of(const struct greenlet_library *library, struct python_reader *reader, uint64_t pthread)
{
    if (library->static_offset)
        return python_read_word(reader, pthread + library->static_offset);
    return read_pointee(reader, read_pointee(reader, dtv_of(reader, pthread), library->dtv_word),
                        library->variable_word);
}

/* Lists all the threads of the main interpreter, with only their first two members. */
static void list_threads(struct greenlet_library *library, const struct task_reading *reading)
{
    struct python_reader reader = greenlet_cached_reader(reading);
    const struct python_layout *layout = reader.layout;
    uint64_t interpreter = python_read_word(&reader, python_runtime_address(reading->instance) +
                                                         layout->runtime_interpreters + layout->runtime_main_after);
    uint64_t state = python_read_word(&reader, interpreter + layout->interpreter_threads);
    for (; state && library->threads.count < MAX_THREADS;
         state = python_read_word(&reader, state + layout->thread_next))
        ARRAY_PUSH(&library->threads,
                   (struct greenlet_thread){.pthread = python_read_word(&reader, state + layout->thread_id),
                                            .python_state = state});
}

/* A program may import greenlet and never use it. Its threads are tried in turn, from the oldest. */
static void probe_threads(struct greenlet_library *library, const struct task_reading *reading)
{
    uint64_t started_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (clock_now_ns() < library->next_probe_ns)
        return;
    uint64_t cost_ns = 0, allowed_ns = reading->is_only_look ? MAX_ONLY_PROBE_NS : MAX_PROBE_NS;
    const size_t count = library->threads.count;
    for (size_t i = 0; i < count && !library->has_layout && cost_ns < allowed_ns; i++) {
        CLEANUP(remote_cache_deinit) struct remote_cache cache = {.tid = reading->tid};
        struct python_reader reader = greenlet_cached_reader(reading);
        reader.cache = &cache;
        probe_thread(library, &reader, library->threads.items[count - 1 - library->probe_count++ % count].pthread);
        cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_ns;
    }
    library->next_probe_ns = clock_now_ns() + MAX(MIN_PROBE_INTERVAL_NS, cost_ns * PROBE_TIME_DIVISOR);
}

static bool read_thread(const struct greenlet_library *library, struct python_reader *reader,
                        struct greenlet_thread *thread)
{
    const struct greenlet_layout *layout = &library->layout;
    if (!library->has_layout)
        return false;
    uint64_t state = state_of(library, reader, thread->pthread);
    thread->current_pointer = state + WORD_SIZE;
    thread->main_object = read_pointee(reader, state, 0);
    thread->main_body = read_pointee(reader, thread->main_object, layout->object_size / WORD_SIZE - 1);
    return read_pointee(reader, thread->main_body, 0) == layout->main_vtable &&
           read_pointee(reader, thread->main_body, layout->main_state) == state;
}

void greenlet_library_update(struct greenlet_library *library, const struct task_reading *reading)
{
    library->threads.count = 0;
    if (!find_type(library, reading))
        return;
    list_threads(library, reading);
    if (!library->has_layout)
        probe_threads(library, reading);
    struct python_reader reader = greenlet_cached_reader(reading);
    ARRAY_KEEP(thread, &library->threads, read_thread(library, &reader, thread));
}

static const struct greenlet_thread *listed_thread(const struct greenlet_library *library, uint64_t pthread)
{
    return ARRAY_FIND(thread, &library->threads, thread->pthread == pthread);
}

bool greenlet_library_find_thread(struct greenlet_library *library, const struct task_reading *reading,
                                  uint64_t pthread, struct greenlet_thread *thread)
{
    struct python_reader reader = greenlet_cached_reader(reading);
    if (!library->has_layout && clock_now_ns() >= library->next_probe_ns)
        greenlet_library_update(library, reading);
    *thread = (struct greenlet_thread){.pthread = pthread};
    if (!read_thread(library, &reader, thread))
        return false;
    const struct greenlet_thread *listed = listed_thread(library, pthread);
    if (!listed || listed->main_body != thread->main_body) {
        greenlet_library_update(library, reading);
        listed = listed_thread(library, pthread);
    }
    thread->python_state = listed ? listed->python_state : 0;
    return listed != NULL;
}

int64_t greenlet_thread_count_references(const struct greenlet_thread *thread, const struct task_reading *reading)
{
    uint64_t words[SHARED_REFERENCES_OFFSET / WORD_SIZE + 2];
    const struct remote_span spans[] = {{thread->main_object, sizeof words - WORD_SIZE},
                                        {thread->current_pointer, WORD_SIZE}};
    remote_read_spans(reading->tid, spans, COUNT_OF(spans), words);
    int64_t count = (uint32_t)words[0];
    if (python_interpreter_of(reading->instance)->layout.is_free_threaded) {
        uint32_t local;
        memcpy(&local, (const char *)words + LOCAL_REFERENCES_OFFSET, sizeof local);
        count = local + (int64_t)(int32_t)(words[SHARED_REFERENCES_OFFSET / WORD_SIZE] >> SHARED_REFERENCES_SHIFT);
    }
    return count - 1 - (words[COUNT_OF(words) - 1] == thread->main_object);
}

void greenlet_library_deinit(struct greenlet_library *library)
{
    python_module_search_deinit(&library->module_search);
    free(library->threads.items);
}
