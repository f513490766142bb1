#include "symbolize/arch/x86_64/effects.h"

enum {
    WORD_SIZE = 8
};

static const struct stack_place unknown = {FROM_UNKNOWN, 0};

/* The position in callee_saved_registers, or -1. */
static int saved_index(ZydisRegister name)
{
    static const ZydisRegister names[CALLEE_SAVED_COUNT] = {ZYDIS_REGISTER_RBX, ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_R12,
                                                            ZYDIS_REGISTER_R13, ZYDIS_REGISTER_R14, ZYDIS_REGISTER_R15};
    for (int i = 0; i < CALLEE_SAVED_COUNT; i++)
        if (names[i] == name)
            return i;
    return -1;
}

static ZydisRegister register_of(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? operand->reg.value : ZYDIS_REGISTER_NONE;
}

static struct stack_place value_plus(const struct effects *effects, ZydisRegister name, int64_t distance)
{
    struct stack_place place = name == ZYDIS_REGISTER_RSP   ? effects->sp
                               : name == ZYDIS_REGISTER_RBP ? effects->fp
                                                            : unknown;
    place.offset += distance;
    return place;
}

static struct stack_place address_of(const struct effects *effects, const ZydisDecodedOperand *operand)
{
    return operand->mem.index == ZYDIS_REGISTER_NONE ? value_plus(effects, operand->mem.base, operand->mem.disp.value)
                                                     : unknown;
}

static void assign(struct effects *effects, ZydisRegister part, struct stack_place value)
{
    ZydisRegister name = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
    if (name == ZYDIS_REGISTER_RSP || name == ZYDIS_REGISTER_RBP)
        *(name == ZYDIS_REGISTER_RSP ? &effects->sp : &effects->fp) = part == name ? value : unknown;
    int index = saved_index(name);
    if (index >= 0) {
        effects->registers[index].is_changed = true;
        effects->registers[index].loaded_from = unknown;
    }
}

static void store(struct effects *effects, ZydisRegister name, struct stack_place place)
{
    int index = saved_index(name);
    if (index < 0)
        return;
    struct register_effects *own = &effects->registers[index];
    if (!own->is_changed && own->saved_at.base == FROM_UNKNOWN)
        own->saved_at = place;
    if (own->loaded_from.base != FROM_UNKNOWN && own->saved_again_at.base == FROM_UNKNOWN) {
        own->saved_again_at = place;
        own->first_loaded_from = own->loaded_from;
    }
}

static void load(struct effects *effects, ZydisRegister name, struct stack_place place)
{
    int index = saved_index(name);
    assign(effects, name, unknown);
    if (index < 0)
        return;
    struct register_effects *own = &effects->registers[index];
    if (stack_place_is(own->saved_at, place)) {
        *own = (struct register_effects){0};
        if (name == ZYDIS_REGISTER_RBP)
            effects->fp = NO_EFFECTS.fp;
    } else if (stack_place_is(own->saved_again_at, place)) {
        own->loaded_from = own->first_loaded_from;
        own->saved_again_at = unknown;
    } else {
        own->loaded_from = place;
    }
}

static void pop(struct effects *effects, ZydisRegister name)
{
    struct stack_place top = effects->sp;
    effects->sp.offset += WORD_SIZE;
    load(effects, name, top);
}

static void move(struct effects *effects, const ZydisDecodedOperand *to, const ZydisDecodedOperand *from)
{
    if (to->type == ZYDIS_OPERAND_TYPE_MEMORY)
        store(effects, register_of(from), address_of(effects, to));
    else if (from->type == ZYDIS_OPERAND_TYPE_MEMORY)
        load(effects, register_of(to), address_of(effects, from));
    else
        assign(effects, register_of(to), value_plus(effects, register_of(from), 0));
}

void effects_add(struct effects *effects, const struct instruction *instruction)
{
    const ZydisDecodedOperand *operands = instruction->operands;
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    ZydisRegister first = instruction->decoded.operand_count_visible ? register_of(operands) : ZYDIS_REGISTER_NONE;
    if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
        effects->sp.offset -= WORD_SIZE;
        effects->last_push = effects->sp;
        store(effects, first, effects->sp);
    } else if (mnemonic == ZYDIS_MNEMONIC_POP || mnemonic == ZYDIS_MNEMONIC_POPFQ) {
        pop(effects, first);
    } else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
        effects->sp = effects->fp;
        pop(effects, ZYDIS_REGISTER_RBP);
    } else if (mnemonic == ZYDIS_MNEMONIC_MOV) {
        move(effects, &operands[0], &operands[1]);
    } else if (mnemonic == ZYDIS_MNEMONIC_LEA) {
        assign(effects, first, address_of(effects, &operands[1]));
    } else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
               operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        int64_t distance = operands[1].imm.value.s;
        assign(effects, first, value_plus(effects, first, mnemonic == ZYDIS_MNEMONIC_ADD ? distance : -distance));
    } else if (mnemonic != ZYDIS_MNEMONIC_CALL) {
        for (size_t i = 0; i < instruction->decoded.operand_count; i++)
            if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
                assign(effects, register_of(&operands[i]), unknown);
    }
}

bool effects_have_frame_record(const struct effects *effects)
{
    return stack_place_is(effects->fp, effects->registers[saved_index(ZYDIS_REGISTER_RBP)].saved_at);
}
