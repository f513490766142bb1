#include "sampler/sources/probes/calls.h"

#include <string.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/memory.h"
#include "sampler/pipeline/thread_naming.h"
#include "sampler/sources/probes/qt.h"

enum {
    MAX_DEPTH = 1 << 16,
    RETURN_ADDRESS_SIZE = 8,
    MAX_TASK = (1 << 29) - 1,
};

struct call {
    uint64_t stack_pointer, return_address;
    uint64_t blind_ns; /* When it last took a jump after which we may not see it return; or 0. */
    const struct traced_function *function;
    struct program_span span; /* Its name is empty if it is not wanted, or only more of its caller. */
};

typedef ARRAY(struct call) call_stack;

static struct call *innermost(const call_stack *stack)
{
    return stack->count ? &stack->items[stack->count - 1] : NULL;
}

static void add_span(struct calls *calls, const struct call *call, uint64_t ts_ns, bool has_returned)
{
    struct profile *profile = calls->context->profile;
    struct program_span span = call->span;
    if (span.label.name == STRING_EMPTY || (call->function->kind == FUNCTION_QT && calls->image->has_qt_by_sdk))
        return;
    if (!has_returned && call->blind_ns) {
        ts_ns = call->blind_ns;
        profile_add_note(profile,
                         "%s ends in a jump to other code, and some of its returns from there were not seen. Those "
                         "spans are marked open, and stop at the jump.",
                         call->function->name);
    }
    span.duration_ns = MAX(ts_ns, span.ts_ns) - span.ts_ns;
    span.is_open = !has_returned;
    ARRAY_PUSH(&profile->spans, span);
}

static void end_innermost(struct calls *calls, call_stack *stack, uint64_t ts_ns, bool has_returned)
{
    add_span(calls, &stack->items[--stack->count], ts_ns, has_returned);
}

/* Calls whose frames are below the stack pointer are over. If the thread is where one was to return to, it just has. */
static void end_below(struct calls *calls, call_stack *stack, const struct probe_hit *hit, uint64_t stack_pointer)
{
    for (const struct call *call; (call = innermost(stack)) && call->stack_pointer < stack_pointer;)
        end_innermost(calls, stack, hit->ts_ns,
                      call->return_address == hit->runtime_address &&
                          call->stack_pointer + RETURN_ADDRESS_SIZE == stack_pointer);
}

/* A thread that has gone by now, and had no sample, has only the name that the probe saw. */
static bool find_thread(struct calls *calls, const struct probe_hit *hit, uint32_t *entry)
{
    struct source_context *context = calls->context;
    pid_t tid = (pid_t)hit->tid;
    bool is_wanted = thread_naming_find_entry(context->processes, calls->image, tid, hit->ts_ns, entry);
    if (process_image_thread(calls->image, tid)->name != STRING_EMPTY)
        return is_wanted;
    thread_naming_rename(context->processes, calls->image, tid, profile_add_string(context->profile, hit->thread_name));
    return thread_naming_find_entry(context->processes, calls->image, tid, hit->ts_ns, entry);
}

static struct program_span begin_span(struct calls *calls, const struct hit *hit)
{
    struct profile *profile = calls->context->profile;
    const struct probe_hit *probe = &hit->probe;
    bool is_qt = hit->function->kind == FUNCTION_QT;
    AUTO_FREE char *event_name = is_qt ? qt_name_event(&hit->qt) : NULL;
    uint32_t thread;
    if (!find_thread(calls, probe, &thread))
        return (struct program_span){0};
    return (struct program_span){
        .ts_ns = probe->ts_ns,
        .label = {.name = profile_add_string(profile, event_name ?: hit->function->name),
                  .category = profile_add_string(profile, is_qt ? CATEGORY_QT_EVENT : CATEGORY_FUNCTION)},
        .thread = thread,
        .task = probe->goroutine ? hash_u64(probe->goroutine) % MAX_TASK + 1 : 0,
    };
}

/* Whether an entry at the stack pointer of an open call is a jump from it, rather than a sign that it is over. */
static bool is_jump_from(const struct call *call, const struct hit *entry)
{
    if (call->return_address != entry->probe.return_address)
        return false;
    const struct exits *exits = &call->function->exits;
    if (call->function == entry->function)
        return exits->loops_to_entry && !call->blind_ns;
    /* A function can be traced both by its name and as Qt's. */
    return exits->has_tail_calls || call->function->kind != entry->function->kind;
}

static void enter(struct calls *calls, call_stack *stack, const struct hit *hit)
{
    const struct probe_hit *probe = &hit->probe;
    const struct call *outer = innermost(stack);
    if (outer && outer->stack_pointer == probe->stack_pointer && !is_jump_from(outer, hit))
        end_below(calls, stack, probe, probe->stack_pointer + 1);
    outer = innermost(stack);
    bool is_namesake = outer && strcmp(outer->function->name, hit->function->name) == 0;
    if (is_namesake && outer->stack_pointer == probe->stack_pointer)
        return;
    if (stack->count >= MAX_DEPTH) {
        calls->context->profile->lost_events++;
        return;
    }
    struct call call = {probe->stack_pointer, probe->return_address, .function = hit->function};
    if (!is_namesake || !hit->function->is_part || outer->function->is_part)
        call.span = begin_span(calls, hit);
    ARRAY_PUSH(stack, call);
}

static void follow(struct calls *calls, call_stack *stack, const struct hit *hit)
{
    const struct probe_hit *probe = &hit->probe;
    /* What a catch block calls has the stack pointer that the call that threw had. */
    end_below(calls, stack, probe,
              probe->roles & ROLE_THREAD_EXIT ? UINT64_MAX : probe->stack_pointer + !!(probe->roles & ROLE_CATCH));
    if (probe->roles & ROLE_ENTRY)
        enter(calls, stack, hit);
    for (size_t i = stack->count; i-- > 0 && stack->items[i].stack_pointer == probe->stack_pointer;) {
        if (probe->roles & ROLE_RETURN)
            end_innermost(calls, stack, probe->ts_ns, true);
        else if (probe->roles & ROLE_BLIND_JUMP)
            stack->items[i].blind_ns = probe->ts_ns;
    }
}

static void end_function(struct calls *calls, const struct traced_function *function, uint64_t ts_ns)
{
    MAP_EACH(entry, &calls->stacks) {
        call_stack *stack = entry->pointer;
        ARRAY_SIFT(call, stack, function && call->function != function, add_span(calls, call, ts_ns, false));
    }
}

static void free_stack(call_stack *stack)
{
    free(stack->items);
    free(stack);
}

void calls_add_hit(struct calls *calls, const struct hit *hit)
{
    const struct probe_hit *probe = &hit->probe;
    if (probe->roles & ROLE_OVER_BUDGET) {
        if (probe->group % GROUP_KIND_COUNT == GROUP_OWN)
            end_function(calls, hit->function, probe->ts_ns);
        return;
    }
    uint64_t key = probe->goroutine ?: probe->tid;
    call_stack *stack = map_get_or_zalloc(&calls->stacks, key, sizeof *stack);
    follow(calls, stack, hit);
    if (!stack->count) {
        map_remove(&calls->stacks, key);
        free_stack(stack);
    }
}

void calls_renumber(struct calls *calls, struct copier *copier)
{
    MAP_EACH(entry, &calls->stacks) {
        ARRAY_EACH(call, (call_stack *)entry->pointer) {
            if (call->span.label.name == STRING_EMPTY)
                continue;
            copier_rename_label(copier, &call->span.label);
            call->span.thread = copier_thread(copier, call->span.thread);
        }
    }
}

void calls_end_all(struct calls *calls, uint64_t ts_ns)
{
    end_function(calls, NULL, ts_ns);
    MAP_FREE(&calls->stacks, free_stack);
}
