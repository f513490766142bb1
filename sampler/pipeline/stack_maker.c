#include "sampler/pipeline/stack_maker.h"

#include <string.h>

#include "base/text.h"
#include "sampler/arch/system.h"

static void forget_module(void *namer, const struct module *module)
{
    namer_forget_module(namer, module);
}

static void renumber(void *namer, struct copier *copier)
{
    (void)copier;
    namer_forget_frames(namer);
}

struct error *stack_maker_init(struct stack_maker *maker, struct profile *profile, const struct stack_choices *options,
                               upkeep *clients)
{
    *maker = (struct stack_maker){.namer.profile = profile, .wants_native_frames = options->native};
    unwinder_init(&maker->unwinder);
    upkeep_register(clients,
                    (struct upkeep_client){&maker->namer, .forget_module = forget_module, .renumber = renumber});
    for (enum runtime_id id = RUNTIME_NONE + 1; id < RUNTIME_COUNT; id++)
        maker->runtime_frames[id] = runtimes[id]->open_frames(&maker->namer, clients);
    return options->kernel ? kernel_symbols_load("/proc/kallsyms", &maker->kernel_symbols) : NULL;
}

void stack_maker_deinit(struct stack_maker *maker)
{
    kernel_symbols_free(maker->kernel_symbols);
    for (enum runtime_id id = RUNTIME_NONE + 1; id < RUNTIME_COUNT; id++)
        runtimes[id]->close_frames(maker->runtime_frames[id]);
    namer_deinit(&maker->namer);
    unwinder_deinit(&maker->unwinder);
}

void stack_maker_add_code(struct stack_maker *maker, struct copied_code *code, uint64_t now_ns)
{
    enum runtime_id id = code->header.runtime_id;
    runtimes[id]->add_code(maker->runtime_frames[id], code, now_ns);
}

static bool has_generated_code(const struct native_stack *native)
{
    return ARRAY_ANY(frame, &native->frames, !frame->mapping || !frame->mapping->module);
}

static void note_unwinding_flaws(struct advisor *advisor, const struct native_stack *native)
{
    ARRAY_EACH(frame, &native->frames) {
        bool is_cut_here = !native->is_complete && frame == &native->frames.items[native->frames.count - 1];
        /* A leaf may just not have set its frame pointer yet, for which there is no cure. */
        bool lacks_caller = frame->may_lack_caller && frame != native->frames.items;
        if (frame->switches_stacks && is_cut_here)
            advisor_note(advisor, FLAW_STACK_SWITCH, frame->mapping->module);
        else if (frame->mapping && frame->lacks_rule && (is_cut_here || lacks_caller))
            advisor_note(advisor, FLAW_NO_UNWIND_DATA, frame->mapping->module);
    }
}

/* A block belongs to the code that called the heap library, in which the stack was captured. */
static struct native_stack without_library(struct native_stack native)
{
    size_t own_count = 0;
    for (size_t i = 0; i + 1 < native.frames.count; i++)
        if (native.frames.items[i].mapping == native.frames.items[0].mapping)
            own_count = i + 1;
    native.frames.items += own_count;
    native.frames.count -= own_count;
    return native;
}

static void push_user_frames(struct stack_maker *maker, struct process_image *image, const struct event *event,
                             struct stack_builder *builder, struct made_stack *made)
{
    const struct capture *capture = &event->capture;
    const struct native_stack *native = NULL;
    if (!capture->runtime.has_frames || capture->stack.bytes.count)
        native = unwinder_unwind(&maker->unwinder, &image->space, &capture->registers, &capture->stack);
    struct native_stack callers;
    if (native && capture->block.key) {
        callers = without_library(*native);
        native = &callers;
    }
    made->is_truncated =
        (native && !native->is_complete) || (capture->runtime.has_frames && !capture->runtime.is_complete);
    made->is_guessed = native && native->is_guessed;
    made->lacks_registers = (made->is_guessed || made->is_truncated) && capture->registers.known != ALL_REGISTERS;
    if (made->is_truncated)
        namer_push_marker(&maker->namer, FRAME_NAME_TRUNCATED, builder);

    if (native)
        note_unwinding_flaws(&maker->namer.advisor, native);
    if (native && has_generated_code(native))
        process_image_refresh_namers(image, event->ts_ns);
    if (capture->runtime.has_frames) {
        enum runtime_id id = capture->runtime.runtime_id;
        runtimes[id]->push_frames(maker->runtime_frames[id], capture, native, builder);
        return;
    }
    for (size_t i = native->frames.count; i-- > 0;)
        namer_push_native(&maker->namer, &native->frames.items[i], builder);
}

static void push_kernel_frames(struct stack_maker *maker, const struct capture *capture, struct stack_builder *builder)
{
    /* A sweep captures a running thread from an interrupt of its own, which is not the target's doing. */
    static const char *const our_interrupt[] = {ARCH_CROSS_CALL_PREFIXES, NULL};
    for (size_t i = capture->kernel_frames.count; i-- > 0;) {
        uint64_t address = capture->kernel_frames.items[i] - (i > 0);
        const char *name = kernel_symbols_lookup(maker->kernel_symbols, address);
        if (name && mode_trigger(maker->namer.profile->mode) != TRIGGER_CPU_TIMER &&
            text_starts_with_any(name, our_interrupt))
            break;
        namer_push_kernel(&maker->namer, name, builder);
    }
}

struct made_stack stack_maker_make(struct stack_maker *maker, struct process_image *image, const struct event *event)
{
    static const char *const markers[] = {[IN_EXEC] = "[exec]",
                                          [IN_EXIT] = "[exit]",
                                          [IN_KERNEL_WORKER] = "[io_uring]",
                                          [IN_KERNEL_THREAD] = "[kernel thread]",
                                          [IN_OTHER_NAMESPACE] = "[outside our PID namespace]"};
    const struct capture *capture = &event->capture;
    /* A few samples have no Python frames, as while it starts and ends. Its DWARF would cost more than all the rest. */
    struct stack_builder builder = {.space = &image->space,
                                    .ts_ns = event->ts_ns,
                                    .is_runtime_brief = image->space.interpreter.module && !maker->wants_native_frames};
    advisor_begin_stack(&maker->namer.advisor, &image->space);
    struct made_stack made = {0};
    if (capture->whereabouts == IN_PROGRAM)
        push_user_frames(maker, image, event, &builder, &made);
    else
        namer_push_marker(&maker->namer, markers[capture->whereabouts], &builder);
    push_kernel_frames(maker, capture, &builder);
    made.stack = builder.stack;
    made.has_unnamed = builder.has_unnamed;
    made.flaws = advisor_end_stack(&maker->namer.advisor);
    return made;
}
