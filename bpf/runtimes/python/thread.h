/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The part of the Python walk that finds a thread's PyThreadStates: one for each interpreter that it has entered.
 * See walk.h for what the includer provides.
 *
 * CPython keeps one of them in thread-specific data, or from 3.15 in a thread-local variable, which takes a few reads
 * however many threads there are. The interpreters' lists of thread states are searched for the others, and where
 * that data is not laid out as we expect. */
#pragma once

#include "bpf/runtimes/python/code.h"

#define DTV_READ read_word
#include "bpf/dtv.h"

enum {
    PYTHON_MAX_SEARCH_STEPS = 16384,
    PYTHON_QUICK_SEARCH_STEPS = 64, /* In each interpreter, from its newest thread state. */
    PYTHON_MAX_ITEMS = 8192,
    PYTHON_THREAD_STATE_SIZE = 512, /* At most. The root _PyCFrame, which runs nothing, is in it. */
    PYTHON_MAX_SCANNED_STACK_SIZE = 64 << 10,

    /* The sizes of the thread-specific data whose offsets are in bpf/arch/constants.h. */
    GLIBC_BLOCK_COUNT = 32,
    GLIBC_BLOCK_SIZE = 512,
    MUSL_VALUES_SIZE = 1024,
    MAX_DTV_ENTRIES = 64,
    SEARCHED_VARIABLES_SIZE = 256,
};

WALKER_FUNCTION int is_shim_owner(const struct python_layout *layout, __u32 owner)
{
    return layout->owner_first_shim && owner >= layout->owner_first_shim;
}

WALKER_FUNCTION int has_cframes(const struct python_layout *layout)
{
    return layout->minor == 11 || layout->minor == 12;
}

/* Whether that thread state is running Python code. If so, `walk.frame` and `walk.cframe` are its innermost. */
WALKER_FUNCTION int start_at(struct python_walker *walker, __u64 thread)
{
    struct python_walk *walk = &walker->walk;
    const struct python_layout *layout = &walk->layout;
    walk->frame = read_word(walker, thread + layout->thread_frame);
    walk->cframe = has_cframes(layout) ? walk->frame : 0;
    if (!walk->cframe)
        return walk->frame && (!layout->owner_first_shim || read_word(walker, walk->frame + layout->frame_previous));
    if (walk->cframe - thread < PYTHON_THREAD_STATE_SIZE)
        return 0;
    walk->frame = read_word(walker, walk->cframe + layout->cframe_frame);
    /* A greenlet starts with an empty _PyCFrame, which links to the root one. */
    return walk->frame ||
           read_word(walker, walk->cframe + layout->cframe_previous) - thread >= PYTHON_THREAD_STATE_SIZE;
}

/* A thread state that has been freed may still have the thread's id in it. */
WALKER_FUNCTION int is_still_listed(struct python_walker *walker, __u64 thread, __u64 interpreter)
{
    const struct python_layout *layout = &walker->walk.layout;
    __u64 previous = read_word(walker, thread + layout->thread_previous);
    __u64 link = previous ? previous + layout->thread_next : interpreter + layout->interpreter_threads;
    return read_needed_word(walker, link) == thread;
}

/* Up to 3.12, whichever thread runs code in a sub-interpreter borrows that interpreter's first thread state, which
 * keeps the id of the thread that made it. */
WALKER_FUNCTION int can_be_borrowed(struct python_walker *walker, __u64 thread, __u64 interpreter)
{
    const struct python_walk *walk = &walker->walk;
    return walk->has_subinterpreters && walk->layout.minor <= 12 && interpreter != walk->main_interpreter &&
           !read_word(walker, thread + walk->layout.thread_next);
}

static long find_shim(__u32 index, struct python_walker **context)
{
    (void)index;
    struct python_walker *walker = *context;
    struct python_walk *walk = &walker->walk;
    if (is_shim_owner(&walk->layout, read_int(walker, walk->frame + walk->layout.frame_owner) & 0xff))
        return 1;
    walk->frame = read_word(walker, walk->frame + walk->layout.frame_previous);
    return !walk->frame;
}

static long scan_stack_word(__u32 index, struct python_walker **context)
{
    struct python_walker *walker = *context;
    struct python_walk *walk = &walker->walk;
    __u64 address = walk->stack_pointer + sizeof(__u64) * index, word = walk->buffer[index % PYTHON_BUFFER_WORDS];
    if (index % PYTHON_BUFFER_WORDS == 0) {
        if (address >= walk->stack_top || !read_into_buffer(walker, address, PYTHON_BUFFER_SIZE))
            return 1;
        word = walk->buffer[0];
    }
    if (word == walk->frame && !walk->scan.frame_position)
        walk->scan.frame_position = address;
    if (word == walk->scan.thread)
        walk->scan.thread = 0;
    return walk->scan.frame_position && !walk->scan.thread;
}

/* After start_at(): an address in the C frame of the eval loop that runs `walk.frame`, or 0. Before 3.11 nothing points
 * there, so we look on this thread's stack for what the loop and its caller keep: the frame and the thread state. */
WALKER_LARGE_FUNCTION __u64 find_stack_position(struct python_walker *walker, __u64 thread)
{
    if (!walker)
        return 0;
    struct python_walk *walk = &walker->walk;
    if (walk->cframe)
        return walk->cframe;
    if (walk->layout.owner_first_shim) {
        WALKER_REPEAT(PYTHON_MAX_ITEMS, find_shim, walker);
        return walk->frame;
    }
    walk->scan = (struct python_stack_scan){.thread = thread};
    WALKER_REPEAT(PYTHON_MAX_SCANNED_STACK_SIZE / sizeof(__u64), scan_stack_word, walker);
    return walk->scan.thread ? 0 : walk->scan.frame_position;
}

WALKER_FUNCTION int has_state_in(const struct python_walk *walk, __u64 interpreter)
{
    for (__u32 i = 0; i < PYTHON_MAX_NESTING; i++)
        if (i < walk->state_count && walk->states[i].interpreter == interpreter)
            return 1;
    return 0;
}

/* Keeps the list in order. If it is full, the outermost state falls off. */
WALKER_LARGE_FUNCTION int add_state(struct python_walker *walker, __u64 thread, __u64 interpreter, __u64 position)
{
    if (!walker)
        return 0;
    struct python_walk *walk = &walker->walk;
    struct python_state state = {thread, interpreter, position};
    for (__u32 i = 0; i < PYTHON_MAX_NESTING; i++) {
        if (i < walk->state_count && walk->states[i].stack_position <= state.stack_position)
            continue;
        struct python_state displaced = walk->states[i];
        walk->states[i] = state;
        state = displaced;
    }
    walk->state_count++;
    return 0;
}

/* Adds `thread`, which may be any address, to `walk.states` if it is a thread state whose code this thread runs.
 * Returns its interpreter if it could be this thread's, running code or not, and otherwise 0. */
WALKER_LARGE_FUNCTION __u64 consider_state(struct python_walker *walker, __u64 thread)
{
    if (!walker)
        return 0;
    struct python_walk *walk = &walker->walk;
    int has_own_id = read_word(walker, thread + walk->layout.thread_id) == walk->pthread;
    if (!has_own_id && !walk->has_subinterpreters)
        return 0;
    __u64 interpreter = read_word(walker, thread + walk->layout.thread_interpreter);
    int is_borrowable = can_be_borrowed(walker, thread, interpreter);
    if ((!has_own_id && !is_borrowable) || !is_still_listed(walker, thread, interpreter))
        return 0;
    if (has_state_in(walk, interpreter) || !start_at(walker, thread))
        return interpreter;

    /* What a scan finds can be left over from an earlier call, so it does not place the main interpreter. */
    int is_placed = walk->has_subinterpreters && (walk->layout.minor >= 11 || interpreter != walk->main_interpreter);
    __u64 position = is_placed ? find_stack_position(walker, thread) : ~0ULL;
    if (is_borrowable && (position < walk->stack_pointer || position >= walk->stack_top)) {
        int has_seen_all_of_stack =
            walk->stack_top && (position || walk->stack_top - walk->stack_pointer <= PYTHON_MAX_SCANNED_STACK_SIZE);
        if (!has_own_id || has_seen_all_of_stack)
            return 0;
    }
    if (!has_own_id)
        walk->result.borrowed_state = thread;
    add_state(walker, thread, interpreter, position);
    return interpreter;
}

/* We do not know CPython's key, so each value is tried. */
static long try_specific_value(__u32 index, struct python_walker **context)
{
    struct python_walker *walker = *context;
    struct python_walk *walk = &walker->walk;
    if (index % PYTHON_BUFFER_WORDS == 0 &&
        !read_into_buffer(walker, walk->specific_block + sizeof(__u64) * index, PYTHON_BUFFER_SIZE))
        return 1;
    __u64 value = walk->buffer[index % PYTHON_BUFFER_WORDS];
    if (value < PYTHON_MIN_ADDRESS)
        return 0;
    walk->interpreter = consider_state(walker, value);
    if (!walk->interpreter)
        return 0;
    walk->specific_state = value;
    return 1;
}

static long try_glibc_block(__u32 index, struct python_walker **context)
{
    struct python_walker *walker = *context;
    struct python_walk *walk = &walker->walk;
    walk->specific_block = read_word(walker, walk->pthread + GLIBC_BLOCKS + sizeof(__u64) * index);
    if (walk->specific_block)
        WALKER_REPEAT(GLIBC_BLOCK_SIZE / sizeof(__u64), try_specific_value, walker);
    return walk->specific_state != 0;
}

static long try_dtv_entry(__u32 index, struct python_walker **context)
{
    struct python_walker *walker = *context;
    struct python_walk *walk = &walker->walk;
    __u64 dtv = walk->dtv;
    __u64 entry_size = walk->is_glibc ? GLIBC_DTV_ENTRY_SIZE : sizeof(__u64);
    if (index >= read_word(walker, walk->is_glibc ? dtv - entry_size : dtv))
        return 1;
    walk->specific_block = read_word(walker, dtv + entry_size * (index + 1));
    if (walk->specific_block + 1 > PYTHON_MIN_ADDRESS) /* One that is not allocated yet is 0 or -1. */
        WALKER_REPEAT(SEARCHED_VARIABLES_SIZE / sizeof(__u64), try_specific_value, walker);
    return walk->specific_state != 0;
}

/* Sets `walk.specific_state` and `walk.interpreter`, and says whether there is such a state. From 3.12 it is the
 * thread's current one, and before that its first. */
WALKER_LARGE_FUNCTION int look_in_specific_data(struct python_walker *walker)
{
    if (!walker)
        return 0;
    struct python_walk *walk = &walker->walk;
    __u64 self = walk->pthread;
    walk->is_glibc = pthread_is_from_glibc(walker, self);
    if (walk->layout.minor >= 15) {
        walk->dtv = dtv_find(walker, self, (int)walk->is_glibc);
        WALKER_REPEAT(MAX_DTV_ENTRIES, try_dtv_entry, walker);
    } else if (walk->is_glibc) {
        WALKER_REPEAT(GLIBC_BLOCK_COUNT, try_glibc_block, walker);
    } else {
        walk->specific_block = read_word(walker, self + MUSL_VALUES);
        WALKER_REPEAT(MUSL_VALUES_SIZE / sizeof(__u64), try_specific_value, walker);
    }
    return walk->specific_state != 0;
}

/* To find nothing there means something only if the same look finds the state of a thread that has one. */
WALKER_FUNCTION int can_read_specific_data(struct python_walker *walker)
{
    struct python_walk *walk = &walker->walk;
    __u64 own_pthread = walk->pthread,
          newest = read_word(walker, walk->main_interpreter + walk->layout.interpreter_threads);
    walk->pthread = read_word(walker, newest + walk->layout.thread_id);
    int can_read = look_in_specific_data(walker);
    walk->pthread = own_pthread;
    walk->state_count = walk->specific_state = walk->interpreter = walk->result.borrowed_state = 0;
    return can_read;
}

static long search_step(__u32 index, struct python_walker **context)
{
    (void)index;
    struct python_walker *walker = *context;
    struct python_walk *walk = &walker->walk;
    struct python_search *search = &walk->search;
    if (search->thread && search->steps_left && !has_state_in(walk, search->interpreter)) {
        search->steps_left--;
        consider_state(walker, search->thread);
        search->thread = read_needed_word(walker, search->thread + walk->layout.thread_next);
        return 0;
    }
    if (!search->next_interpreter)
        return 1;
    search->interpreter = search->next_interpreter;
    search->next_interpreter = read_needed_word(walker, search->interpreter + walk->layout.interpreter_next);
    search->thread = read_needed_word(walker, search->interpreter + walk->layout.interpreter_threads);
    search->steps_left = search->is_thorough && search->interpreter != walk->interpreter ? PYTHON_MAX_SEARCH_STEPS
                                                                                         : PYTHON_QUICK_SEARCH_STEPS;
    return 0;
}

/* Fills `walk.states`, and sets `walk.interpreter` to the one that the thread is in, or else to the main one. */
WALKER_FUNCTION void find_thread_states(struct python_walker *walker)
{
    struct python_walk *walk = &walker->walk;
    __u64 head = walk->runtime + walk->layout.runtime_interpreters, newest = read_needed_word(walker, head);
    walk->main_interpreter = read_word(walker, head + walk->layout.runtime_main_after);
    walk->has_subinterpreters = newest != walk->main_interpreter;
    walk->state_count = walk->specific_state = walk->interpreter = 0;
    if (walk->thread)
        consider_state(walker, walk->thread);
    int knows_outermost = walk->state_count != 0;

    if (!knows_outermost || walk->has_subinterpreters) {
        int has_state = look_in_specific_data(walker);
        int is_thorough = !knows_outermost && (has_state || !can_read_specific_data(walker));
        walk->search = (struct python_search){.next_interpreter = newest, .is_thorough = is_thorough};
        if (!walk->state_count || walk->has_subinterpreters)
            WALKER_REPEAT(PYTHON_MAX_SEARCH_STEPS, search_step, walker);
    }
    if (walk->state_count && (walk->layout.minor <= 11 || !walk->specific_state))
        walk->interpreter = walk->states[0].interpreter;
    else if (!walk->specific_state)
        walk->interpreter = walk->main_interpreter;
    walk->thread = walk->state_count ? walk->states[(walk->state_count - 1) % PYTHON_MAX_NESTING].address : 0;
}

/* After find_thread_states(). Not for a thread state that another thread has borrowed from this one. */
WALKER_FUNCTION int is_own_state(struct python_walker *walker, __u64 thread)
{
    const struct python_walk *walk = &walker->walk;
    for (__u32 i = 0; i < PYTHON_MAX_NESTING; i++)
        if (i < walk->state_count && walk->states[i].address == thread)
            return 1;
    if (thread && thread == walk->specific_state)
        return 1;
    return read_word(walker, thread + walk->layout.thread_id) == walk->pthread &&
           !can_be_borrowed(walker, thread, read_word(walker, thread + walk->layout.thread_interpreter));
}
