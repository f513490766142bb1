#include "symbolize/unwind/go_step.h"

#include "base/memory.h"
#include "symbolize/arch/go.h"
#include "symbolize/go/table.h"

enum role {
    ROLE_PLAIN,
    ROLE_ROOT,
    ROLE_THREAD_MAKER, /* It returns in one thread, and is the root of the other. */
    ROLE_SCHEDULER,    /* It leaves the goroutine for good. */
    ROLE_EXCURSION,    /* It makes a call on the system stack, and comes back. */
    ROLE_GROWTH,       /* It goes to the system stack to enlarge the goroutine's, or to preempt it. */
    ROLE_CALLBACK,     /* C code has called it, and it goes on where the goroutine called C. */
    ROLE_INJECTED,     /* A signal's handler made it look as if the interrupted code had called it. */
    ROLE_UNTRACKED,    /* It moves the stack pointer in some other way. */
};

static enum role role_of(const struct go_position *position)
{
    static const struct {
        const char *name;
        enum role role;
    } functions[] = {
        {"runtime.goexit", ROLE_ROOT},          {"runtime.rt0_go", ROLE_ROOT},
        {"runtime.mstart", ROLE_ROOT},          {"runtime.clone", ROLE_THREAD_MAKER},
        {"runtime.mcall", ROLE_SCHEDULER},      {"runtime.systemstack", ROLE_EXCURSION},
        {"runtime.asmcgocall", ROLE_EXCURSION}, {"runtime.morestack", ROLE_GROWTH},
        {"runtime.cgocallback", ROLE_CALLBACK}, {"runtime.asyncPreempt", ROLE_INJECTED},
        {"runtime.sigpanic", ROLE_INJECTED},
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strcmp(position->function, functions[i].name) == 0)
            return functions[i].role;
    return position->writes_stack_pointer ? ROLE_UNTRACKED : ROLE_PLAIN;
}

bool go_step_plan(struct module *module, struct code_position position, struct step_plan *plan)
{
    const struct go_table *table = names_go_table(module->names);
    struct go_position found;
    if (!table || !go_table_locate(table, position.pc - !position.was_interrupted, &found))
        return false;
    *plan = (struct step_plan){BY_GO_TABLE, arch_go_rule(found.frame_size), (uint8_t)role_of(&found)};
    return true;
}

static enum step_result step_by_rule(struct walk *walk, const struct rule *rule)
{
    return rule_apply(rule, walk->stack, &walk->registers) ? STEP_DONE : STEP_FAILED;
}

/* A function with no frame of its own has its caller's frame pointer. */
static enum step_result step_by_frame_pointer(struct walk *walk, struct native_frame *frame, const struct rule *rule)
{
    struct registers caller = walk->registers;
    caller.values[REGISTER_SP] = 0; /* The frame may be on another stack. */
    frame->switches_stacks = true;
    if (!arch_step_frame_pointer(walk->stack, &caller))
        return STEP_FAILED;
    frame->may_lack_caller = !rule->saved;
    walk->registers = caller;
    return STEP_DONE;
}

static enum step_result leave_excursion(struct walk *walk, struct native_frame *frame, const struct rule *rule)
{
    const uint64_t max_frame_size = 4096;
    struct registers *registers = &walk->registers;
    bool was_on_system_stack = (registers->known & REGISTER_BIT(REGISTER_FP)) &&
                               !goroutine_has(&walk->goroutine, registers->values[REGISTER_FP]) &&
                               registers->values[REGISTER_FP] - registers->values[REGISTER_SP] < max_frame_size;
    if (was_on_system_stack)
        return walk->was_interrupted ? step_by_rule(walk, rule) : step_by_frame_pointer(walk, frame, rule);
    frame->switches_stacks = true;
    if (!goroutine_has(&walk->goroutine, walk->goroutine.stack_pointer))
        return STEP_FAILED;
    registers->values[REGISTER_SP] = walk->goroutine.stack_pointer;
    return step_by_rule(walk, rule);
}

/* Once a preempted goroutine has been put aside, the scheduler's work is on nobody's behalf. */
static enum step_result leave_growth(struct walk *walk, struct native_frame *frame)
{
    if (!goroutine_has(&walk->goroutine, walk->goroutine.stack_pointer))
        return STEP_OUTERMOST;
    frame->switches_stacks = true;
    walk->registers.values[REGISTER_PC] = walk->goroutine.pc;
    walk->registers.values[REGISTER_SP] = walk->goroutine.stack_pointer;
    return STEP_DONE;
}

/* The function has a frame on each stack. That on the system stack begins with the stack pointer that the thread had
 * saved before, and that on the goroutine's lies just under the call to C. */
static enum step_result leave_callback(struct walk *walk, struct native_frame *frame, const struct rule *rule)
{
    uint64_t *stack_pointer = &walk->registers.values[REGISTER_SP], system = walk->goroutine.system_stack_pointer;
    uint64_t earlier;
    if (!stack_copy_read(walk->stack, system, &earlier)) {
        frame->may_lack_caller = true;
        return step_by_rule(walk, rule);
    }
    frame->switches_stacks = true;
    walk->goroutine.system_stack_pointer = earlier;
    walk->goroutine.stack_pointer = *stack_pointer + (uint64_t)rule->cfa_offset;
    *stack_pointer = system;
    return step_by_rule(walk, rule);
}

enum step_result go_step(struct walk *walk, struct native_frame *frame, const struct step_plan *plan)
{
    const struct rule *rule = &plan->rule;
    bool is_on_goroutine = goroutine_has(&walk->goroutine, frame->stack_pointer);
    switch ((enum role)plan->go_role) {
    case ROLE_ROOT:
        return STEP_OUTERMOST;
    case ROLE_THREAD_MAKER:
        return walk->was_interrupted ? step_by_rule(walk, rule) : STEP_OUTERMOST;
    case ROLE_SCHEDULER:
        return is_on_goroutine ? step_by_rule(walk, rule) : STEP_OUTERMOST;
    case ROLE_EXCURSION:
        return is_on_goroutine ? step_by_rule(walk, rule) : leave_excursion(walk, frame, rule);
    case ROLE_GROWTH:
        return is_on_goroutine ? step_by_rule(walk, rule) : leave_growth(walk, frame);
    case ROLE_CALLBACK:
        return is_on_goroutine ? leave_callback(walk, frame, rule) : step_by_rule(walk, rule);
    case ROLE_UNTRACKED:
        return rule->saved && !is_on_goroutine ? step_by_frame_pointer(walk, frame, rule) : step_by_rule(walk, rule);
    default:
        frame->was_injected = plan->go_role == ROLE_INJECTED;
        return step_by_rule(walk, rule);
    }
}
