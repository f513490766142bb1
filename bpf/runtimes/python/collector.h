/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The part of the Python walk that finds whether the thread is collecting garbage, and which of its frames the
 * collector has called. See walk.h for what the includer provides.
 *
 * An interpreter has a flag that says that a collection is under way, but before 3.15 it does not say in which thread.
 * That need not be the holder of the GIL, as a finalizer may let go of it. So while the flag is up, we look on the
 * thread's C stack for the collector's own variables. */
#pragma once

#include "bpf/runtimes/python/thread.h"

enum {
    /* A PyGC_Head comes just before its object. It is a link to the next and one to the previous, with flags in them.
     */
    GC_HEAD_SIZE = 16,
    GC_HEAD_PREVIOUS = 8,
    GC_LINK_FLAGS = 3,
    GC_BEING_EXAMINED = 2, /* In the link to the previous. */

    /* A struct gc_generation is a PyGC_Head, a threshold and a count. */
    GC_GENERATION_COUNT = 3,
    GC_GENERATION_SIZE = 24,
    GC_GENERATION_ALLOCATIONS = 20,

    /* The collector's own C frame, with the helper that it may have called. */
    GC_OWN_STACK_SIZE = 512,

    /* The rest is of free-threaded builds. An object's second word has ob_gc_bits in bits 24 to 31, and above them a
     * local reference count, which is 0 in garbage. */
    GC_GARBAGE_BIT = 4 << 24,
    GC_STATE_WORDS = 12, /* At most so many follow the collector's address in a struct collection_state. */
    THREAD_STATUS_ATTACHED = 1,
    THREAD_STATUS_SUSPENDED = 2,
};

/* An object's type has a type, whose type is `type`, which is its own. */
WALKER_FUNCTION int is_python_object(struct python_walker *walker, __u64 object)
{
    __u64 offset = walker->walk.layout.object_type;
    __u64 type = read_word(walker, read_word(walker, read_word(walker, object + offset) + offset) + offset);
    return type && read_word(walker, type + offset) == type;
}

/* Whether the two words at `head` head a list of objects. One that an earlier call left on the stack does not pass, as
 * its objects no longer link to it. */
WALKER_FUNCTION int heads_objects(struct python_walker *walker, __u64 head, __u64 first, __u64 last)
{
    if (first < PYTHON_MIN_ADDRESS || last < PYTHON_MIN_ADDRESS || (first | last) & ~PYTHON_ADDRESS_MASK ||
        (read_word(walker, last) & ~(__u64)GC_LINK_FLAGS) != head)
        return 0;
    __u64 back = read_word(walker, first + GC_HEAD_PREVIOUS);
    return ((back & ~(__u64)GC_LINK_FLAGS) == head || back & GC_BEING_EXAMINED) &&
           is_python_object(walker, first + GC_HEAD_SIZE);
}

/* With a GIL, the collector keeps the garbage in lists whose heads are its local variables. */
WALKER_FUNCTION long look_for_list(struct python_walker *walker, __u64 head, __u64 first, __u64 last)
{
    struct python_walk *walk = &walker->walk;
    first &= ~(__u64)GC_LINK_FLAGS;
    last &= ~(__u64)GC_LINK_FLAGS;
    if (first == head || last == head) {
        if (first == last && head - walk->stack_pointer < GC_OWN_STACK_SIZE)
            walk->collection.has_seen_variables = 1;
        return 0;
    }
    if (!heads_objects(walker, head, first, last))
        return 0;
    walk->result.collector_position = head;
    return 1;
}

/* Without one, it has a struct collection_state: the interpreter, its collector, counts, and then lists of garbage. */
WALKER_FUNCTION long look_for_collection_state(struct python_walker *walker, __u64 address, __u64 word, __u64 next_word)
{
    struct python_walk *walk = &walker->walk;
    struct python_collection *collection = &walk->collection;
    if (word == walk->interpreter && next_word == collection->collector) {
        collection->state_position = address;
        collection->has_seen_variables = 1;
        return 0;
    }
    if (address - collection->state_position > GC_STATE_WORDS * sizeof word || next_word < PYTHON_MIN_ADDRESS)
        return 0;
    __u64 marks = read_word(walker, next_word + sizeof word);
    if (marks >> 32 || !(marks & GC_GARBAGE_BIT) || !is_python_object(walker, next_word))
        return 0;
    walk->result.collector_position = collection->state_position;
    return 1;
}

static long scan_for_collector(__u32 index, struct python_walker **context)
{
    struct python_walker *walker = *context;
    struct python_walk *walk = &walker->walk;
    __u64 address = walk->stack_pointer + sizeof(__u64) * index;
    if (index % PYTHON_BUFFER_WORDS == 0 &&
        ((walk->stack_top && address >= walk->stack_top) || !read_into_buffer(walker, address, PYTHON_BUFFER_SIZE)))
        return 1;
    __u64 word = walk->buffer[index % PYTHON_BUFFER_WORDS], word_before = walk->collection.last_word;
    walk->collection.last_word = word;
    return walk->layout.is_free_threaded ? look_for_collection_state(walker, address - sizeof word, word_before, word)
                                         : look_for_list(walker, address - sizeof word, word_before, word);
}

/* Whether the collector is counting the references to a generation. It calls no finalizer meanwhile, so it has the GIL.
 */
WALKER_FUNCTION int is_examining_generation(struct python_walker *walker)
{
    __u64 head = walker->walk.collection.collector + walker->walk.layout.collector_generations;
    for (__u32 i = 0; i < GC_GENERATION_COUNT; i++, head += GC_GENERATION_SIZE)
        if (read_word(walker, read_word(walker, head) + GC_HEAD_PREVIOUS) & GC_BEING_EXAMINED)
            return 1;
    return 0;
}

/* Variables with no garbage in them may be left over from an earlier collection. They count only if no other thread can
 * be collecting: the others are stopped, or we have the GIL and nothing has been allocated since the collection began.
 */
WALKER_FUNCTION int runs_alone(struct python_walker *walker)
{
    const struct python_walk *walk = &walker->walk;
    const struct python_layout *layout = &walk->layout;
    if (!layout->is_free_threaded)
        return walk->result.holds_global_lock &&
               !read_int(walker,
                         walk->collection.collector + layout->collector_generations + GC_GENERATION_ALLOCATIONS);
    __u64 thread = walk->states[0].address;
    __u64 other =
        read_word(walker, thread + layout->thread_next) ?: read_word(walker, thread + layout->thread_previous);
    return !other || (read_int(walker, thread + layout->thread_status) == THREAD_STATUS_ATTACHED &&
                      read_int(walker, other + layout->thread_status) == THREAD_STATUS_SUSPENDED);
}

static long list_inner_frame(__u32 index, struct python_walker **context)
{
    struct python_walker *walker = *context;
    struct python_walk *walk = &walker->walk;
    walk->collection.inner_frames[index % PYTHON_MAX_FINALIZER_DEPTH] = walk->frame;
    if (walk->frame)
        walk->frame = read_word(walker, walk->frame + walk->layout.frame_previous);
    return 0;
}

/* Before 3.11 a frame does not lead to its C frame. But the eval loop keeps it on the C stack, so the first frame that
 * is found beyond the collector's variables is the one that set the collector off. */
static long scan_for_trigger(__u32 index, struct python_walker **context)
{
    struct python_walker *walker = *context;
    struct python_walk *walk = &walker->walk;
    if (index % PYTHON_BUFFER_WORDS == 0 &&
        !read_into_buffer(walker, walk->result.collector_position + sizeof(__u64) * index, PYTHON_BUFFER_SIZE))
        return 1;
    __u64 word = walk->buffer[index % PYTHON_BUFFER_WORDS];
    for (__u32 i = 0; word && i < PYTHON_MAX_FINALIZER_DEPTH; i++) {
        if (walk->collection.inner_frames[i] == word) {
            walk->collection.trigger_frame = word;
            return 1;
        }
    }
    return 0;
}

/* Call it after look_at_gil() and before the frames are walked, which settles `result.collector_depth`. */
WALKER_LARGE_FUNCTION int look_for_collector(struct python_walker *walker)
{
    if (!walker)
        return 0;
    struct python_walk *walk = &walker->walk;
    const struct python_layout *layout = &walk->layout;
    struct python_collection *collection = &walk->collection;
    collection->trigger_frame = collection->state_position = collection->last_word = collection->has_seen_variables = 0;
    collection->collector = layout->runtime_collector ? walk->runtime + layout->runtime_collector
                                                      : walk->interpreter + layout->interpreter_collector;
    if (!walk->state_count || read_int(walker, collection->collector + layout->collector_is_running) != 1)
        return 0;
    if (layout->collector_frame) {
        collection->trigger_frame = read_word(walker, collection->collector + layout->collector_frame);
        return 0;
    }
    /* Without the GIL, we could read a generation's first object just as its holder frees that. */
    if (!layout->is_free_threaded && walk->result.holds_global_lock && is_examining_generation(walker)) {
        walk->result.collector_depth = 1;
        return 0;
    }
    WALKER_REPEAT(PYTHON_MAX_SCANNED_STACK_SIZE / sizeof(__u64), scan_for_collector, walker);
    walk->result.collector_depth =
        walk->result.collector_position || (collection->has_seen_variables && runs_alone(walker));
    if (walk->result.collector_position && layout->minor <= 10 && start_at(walker, walk->states[0].address)) {
        WALKER_REPEAT(PYTHON_MAX_FINALIZER_DEPTH, list_inner_frame, walker);
        WALKER_REPEAT(PYTHON_MAX_SCANNED_STACK_SIZE / sizeof(__u64), scan_for_trigger, walker);
    }
    return 0;
}

/* The walk calls this as it comes to `walk.frame`. */
WALKER_FUNCTION void place_collector_by_frame(struct python_walk *walk)
{
    if (walk->frame && walk->frame == walk->collection.trigger_frame)
        walk->result.collector_depth = walk->frame_count + 1;
}

/* And this as it leaves a call of the eval loop that has that address in its C frame, or 0 if that is not known. */
WALKER_FUNCTION void place_collector_by_entry(struct python_walk *walk, __u64 address)
{
    if (address && address < walk->result.collector_position)
        walk->result.collector_depth = walk->frame_count + 1;
}
