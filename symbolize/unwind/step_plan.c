#include "symbolize/unwind/step_plan.h"

#include "base/memory.h"
#include "symbolize/unwind/go_step.h"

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

/* It is the start of a function, as with makecontext(), or a label in a few lines of assembly, as with Boost.Context.
 */
static bool is_planted(struct module *module, uint64_t return_address, const struct rule *rule)
{
    if (step_plan_call_before(module, return_address) != CALL_NONE)
        return false;
    const struct fde_range *function = fde_index_find(module_fde_index(module), return_address);
    return rule->kind == RULE_NONE || (function && function->start == return_address);
}

static struct step_plan make_plan(struct module *module, struct code_position position)
{
    uint64_t address = position.pc - !position.was_interrupted;
    struct step_plan plan;
    if (module->file->is_go && !arch_is_signal_return(module->file, position.pc) &&
        go_step_plan(module, position, &plan))
        return plan;
    plan = (struct step_plan){BY_UNWIND_DATA, .rule = *rule_cache_find(&module->rules, address)};
    if (plan.rule.kind == RULE_SIGNAL && !LINK_REGISTER_MASK) /* With one, the rule covers only the frame record. */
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
