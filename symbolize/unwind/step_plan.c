#include "symbolize/unwind/step_plan.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbolize/module.h"

void step_plan_cache_deinit(struct step_plan_cache *cache)
{
    map_deinit(&cache->indexes);
    map_deinit(&cache->calls);
    free(cache->plans.items);
}

enum call_kind step_plan_call_before(struct module *module, uint64_t elf_address)
{
    uint64_t known = map_get(&module->plans.calls, elf_address), callee;
    if (!known) {
        bool is_call = arch_follows_call(module->file, elf_address, &callee);
        known = 1 + (!is_call ? CALL_NONE : callee ? CALL_DIRECT : CALL_INDIRECT);
        map_put(&module->plans.calls, elf_address, known);
    }
    return (enum call_kind)(known - 1);
}

/* Go's unwind data does not say where its runtime begins a stack or moves to another. */
static bool plan_go_runtime(struct module *module, struct code_position position, struct step_plan *plan)
{
    static const struct {
        const char *name;
        enum step_method if_calling, if_interrupted;
    } functions[] = {
        {"runtime.goexit", AT_ROOT, AT_ROOT},
        {"runtime.rt0_go", AT_ROOT, AT_ROOT},
        {"runtime.clone", AT_ROOT, AT_STACK_SWITCH},
        {"runtime.mcall", AT_ROOT, AT_STACK_SWITCH}, /* It leaves the goroutine for good, to run the scheduler. */
        {"runtime.systemstack", AT_STACK_SWITCH, AT_STACK_SWITCH},
        {"runtime.morestack", AT_STACK_SWITCH, AT_STACK_SWITCH},
        {"runtime.asmcgocall", AT_STACK_SWITCH, AT_STACK_SWITCH},
        {"runtime.nanotime1", AT_STACK_SWITCH, AT_STACK_SWITCH},
        {"runtime.walltime", AT_STACK_SWITCH, AT_STACK_SWITCH},
        {"time.now", AT_STACK_SWITCH, AT_STACK_SWITCH},
    };
    const struct code_symbol *symbol = names_symbol_at(module->names, position.pc - !position.was_interrupted);
    for (size_t i = 0; symbol && i < COUNT_OF(functions); i++) {
        if (!text_starts_with(symbol->name, functions[i].name))
            continue;
        const char *rest = symbol->name + strlen(functions[i].name);
        if (!*rest || strcmp(rest, ".abi0") == 0) {
            plan->method = position.was_interrupted ? functions[i].if_interrupted : functions[i].if_calling;
            return true;
        }
    }
    return false;
}

/* It is the start of a function, as with makecontext(), or a label in a few lines of assembly, as with Boost.Context.
 * Go also plants return addresses, in the middle of its stacks, to preempt a goroutine. */
static bool is_planted(struct module *module, uint64_t return_address, const struct rule *rule)
{
    if (module->file->is_go || step_plan_call_before(module, return_address) != CALL_NONE)
        return false;
    const struct fde_range *function = fde_index_find(module_fde_index(module), return_address);
    return rule->kind == RULE_NONE || (function && function->start == return_address);
}

static struct step_plan make_plan(struct module *module, struct code_position position)
{
    uint64_t address = position.pc - !position.was_interrupted;
    struct step_plan plan = {BY_UNWIND_DATA, *rule_cache_find(&module->rules, address)};
    if (plan.rule.kind == RULE_SIGNAL || (module->file->is_go && plan_go_runtime(module, position, &plan)))
        return plan;
    if (arch_is_signal_return(module->file, position.pc))
        return (struct step_plan){.method = BY_SIGNAL_CONTEXT};
    if (!position.was_interrupted && is_planted(module, position.pc, &plan.rule))
        return (struct step_plan){.method = AT_PLANTED_ROOT};
    if (plan.rule.kind != RULE_NONE)
        return plan;
    if (deduce_is_entry_point(module->file, position))
        return (struct step_plan){.method = AT_ROOT};
    static const enum step_method methods[] = {
        [DEDUCED_NOTHING] = BY_NO_RULE, [DEDUCED_PERHAPS] = BY_DOUBTFUL_RULE, [DEDUCED_SURELY] = BY_DEDUCED_RULE};
    plan.method = methods[deduce_rule(module->file, position, names_symbol_at(module->names, address), &plan.rule)];
    return plan;
}

struct step_plan step_plan_find(struct module *module, struct code_position position)
{
    uint64_t key = position.pc << 1 | position.was_interrupted;
    return *MAP_ITEM(&module->plans.indexes, key, &module->plans.plans, make_plan(module, position));
}
