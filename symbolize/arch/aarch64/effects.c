#include "symbolize/arch/aarch64/effects.h"

#include "symbolize/arch/aarch64/instructions.h"

enum {
    WORD_SIZE = 8
};

/* A load or a store of one register or two. */
struct transfer {
    int64_t offset;
    bool is_load, is_pair;
    bool is_of_words; /* Of whole general registers. */
    bool moves_base, moves_base_first;
};

static struct stack_place place_of(const struct effects *effects, unsigned number, int64_t offset)
{
    struct stack_place base = number == REGISTER_SP   ? effects->sp
                              : number == REGISTER_FP ? effects->fp
                                                      : (struct stack_place){0};
    return (struct stack_place){base.base, base.offset + offset};
}

static void set_register(struct effects *effects, unsigned number, struct stack_place place)
{
    if (number == REGISTER_SP)
        effects->sp = place;
    if (number == REGISTER_FP) {
        effects->fp = place;
        effects->frame_pointer.is_changed = true;
    }
}

static void move_word(struct effects *effects, unsigned number, struct stack_place place, bool is_load)
{
    if (number != REGISTER_FP && number != REGISTER_LINK)
        return;
    struct register_effects *moved = number == REGISTER_FP ? &effects->frame_pointer : &effects->link;
    if (!is_load) {
        if (!moved->is_changed && !moved->saved_at.base)
            moved->saved_at = place;
        return;
    }
    bool is_restored = stack_place_is(place, moved->saved_at);
    set_register(effects, number, is_restored ? NO_EFFECTS.fp : (struct stack_place){0});
    *moved = is_restored ? (struct register_effects){0} : (struct register_effects){true, moved->saved_at, place};
}

static bool decode_transfer(uint32_t instruction, struct transfer *transfer)
{
    bool is_vector = field_of(instruction, 26, 1);
    unsigned size = field_of(instruction, 30, 2), mode = field_of(instruction, 23, 2);
    *transfer = (struct transfer){.is_load = field_of(instruction, 22, 1)};
    if ((instruction & 0x3a000000) == 0x28000000) { /* ldp, stp */
        transfer->offset = signed_field_of(instruction, 15, 7) * (4 << (is_vector ? size : size / 2));
        transfer->is_pair = true;
        transfer->is_of_words = !is_vector && size == 2;
        transfer->moves_base = mode & 1;
        transfer->moves_base_first = mode == 3;
        return true;
    }
    transfer->is_of_words = !is_vector && size == 3;
    if ((instruction & 0x3b200000) == 0x38000000) { /* ldr, str, with a signed offset */
        transfer->offset = signed_field_of(instruction, 12, 9);
        transfer->moves_base = field_of(instruction, 10, 1);
        transfer->moves_base_first = field_of(instruction, 11, 1);
        return true;
    }
    transfer->offset = (int64_t)field_of(instruction, 10, 12) * WORD_SIZE;
    return (instruction & 0xff800000) == 0xf9000000; /* The same with an unsigned one. */
}

static void add_transfer(struct effects *effects, uint32_t instruction, const struct transfer *transfer)
{
    unsigned base = field_of(instruction, 5, 5);
    struct stack_place moved = place_of(effects, base, transfer->offset);
    struct stack_place first = transfer->moves_base && !transfer->moves_base_first ? place_of(effects, base, 0) : moved;
    if (transfer->moves_base)
        set_register(effects, base, moved);
    if (transfer->is_of_words)
        move_word(effects, field_of(instruction, 0, 5), first, transfer->is_load);
    if (transfer->is_of_words && transfer->is_pair)
        move_word(effects, field_of(instruction, 10, 5), (struct stack_place){first.base, first.offset + WORD_SIZE},
                  transfer->is_load);
}

void effects_add(struct effects *effects, uint32_t instruction)
{
    unsigned target = field_of(instruction, 0, 5), source = field_of(instruction, 5, 5);
    int64_t sign = field_of(instruction, 30, 1) ? -1 : 1;
    struct transfer transfer;
    if (decode_transfer(instruction, &transfer)) {
        add_transfer(effects, instruction, &transfer);
    } else if (is_call(instruction)) {
        effects->link = (struct register_effects){true, effects->link.saved_at, {0}};
    } else if ((instruction & 0xbf800000) == 0x91000000) { /* add or sub, of a constant */
        int64_t amount = (int64_t)field_of(instruction, 10, 12) << 12 * field_of(instruction, 22, 1);
        set_register(effects, target, place_of(effects, source, sign * amount));
    } else if ((instruction & 0xbfe00000) == 0x8b200000) { /* The same, of a register */
        bool is_known = field_of(instruction, 16, 5) == effects->constant_register && !field_of(instruction, 10, 3);
        set_register(effects, target,
                     is_known ? place_of(effects, source, sign * effects->constant) : (struct stack_place){0});
    } else if ((instruction & 0xff800000) == 0x92000000) { /* and, as to align the stack */
        set_register(effects, target, (struct stack_place){0});
    } else if ((instruction & 0xffe00000) == 0xd2800000) { /* mov, of a constant */
        effects->constant_register = target;
        effects->constant = field_of(instruction, 5, 16);
    }
}
