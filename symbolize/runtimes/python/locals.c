#include "symbolize/runtimes/python/locals.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/memory.h"
#include "symbolize/runtimes/python/repr.h"

enum {
    MAX_VARIABLES = 1024,

    /* Of co_flags. The variables of a module or a class body, which are not optimised, are in a dict. */
    CODE_OPTIMIZED = 1,
    CODE_VARARGS = 4,
    CODE_VARKEYWORDS = 8,

    KIND_CELL_OR_FREE = 0x40 | 0x80, /* In co_localspluskinds. */

    /* From 3.14, a frame's slots hold tagged references. */
    REFERENCE_TAG_BITS = 2,
    REFERENCE_TAG_MASK = 3,
    REFERENCE_IS_INT = 3,
};

/* One of the slots at the end of a frame. */
struct variable {
    uint64_t name, reference;
    bool is_in_cell;
};

typedef ARRAY(struct variable) variable_list;

/* Appends a variable for each name in the tuple that `member` points to. False if any is left out. */
static bool add_names(struct python_reader *reader, uint64_t member, bool is_in_cell, variable_list *variables)
{
    uint64_t tuple = python_read_word(reader, member);
    if (!python_object_is(reader, tuple, "tuple"))
        return false;
    uint64_t count = python_read_word(reader, tuple + reader->layout->object_size);
    for (size_t i = 0; i < count; i++) {
        if (variables->count == MAX_VARIABLES)
            return false;
        uint64_t name = python_read_word(reader, tuple + reader->objects->tuple_items + i * sizeof name);
        ARRAY_PUSH(variables, (struct variable){.name = name, .is_in_cell = is_in_cell});
    }
    return true;
}

static void read_variables(struct python_reader *reader, uint64_t frame, uint64_t code, variable_list *variables)
{
    const struct python_object_layout *objects = reader->objects;
    bool is_whole = add_names(reader, code + objects->code_variables, false, variables);
    if (objects->code_variable_kinds) {
        uint64_t kinds = python_read_word(reader, code + objects->code_variable_kinds) + reader->layout->bytes_data;
        ARRAY_EACH(variable, variables) {
            uint8_t kind;
            variable->is_in_cell = python_read(reader, kinds++, &kind, 1) && kind & KIND_CELL_OR_FREE;
        }
    } else if (is_whole && add_names(reader, code + objects->code_cells, true, variables)) {
        add_names(reader, code + objects->code_free_variables, true, variables);
    }
    for (size_t i = 0; i < variables->count; i++)
        variables->items[i].reference =
            python_read_word(reader, frame + objects->frame_variables + i * sizeof(uint64_t));
}

/* Up to 3.10, an argument that an inner function uses moves to a later slot of the same, interned, name. */
static void fetch_from_cell_slot(struct variable *argument, const variable_list *variables)
{
    for (struct variable *later = argument + 1; later < variables->items + variables->count; later++) {
        if (later->is_in_cell && later->name == argument->name) {
            *argument = *later;
            later->reference = 0;
            return;
        }
    }
}

static uint64_t object_of(uint64_t reference)
{
    return reference & ~(uint64_t)REFERENCE_TAG_MASK;
}

uint64_t python_frame_code(struct python_reader *reader, uint64_t frame)
{
    return object_of(python_read_word(reader, frame + reader->layout->frame_code));
}

static bool is_bare_int(const struct python_reader *reader, uint64_t reference)
{
    return reader->layout->minor >= 14 && (reference & REFERENCE_TAG_MASK) == REFERENCE_IS_INT;
}

/* 0 if the variable is unbound. */
static uint64_t object_in(struct python_reader *reader, const struct variable *variable)
{
    /* Until the function's first instructions have run, the cell is not there. */
    uint64_t object = object_of(variable->reference);
    if (object && variable->is_in_cell && python_object_is(reader, object, "cell"))
        object = python_read_word(reader, object + reader->objects->cell_value);
    return object;
}

/* NULL if the variable is unbound. */
static char *value_of(struct python_reader *reader, const struct variable *variable)
{
    if (is_bare_int(reader, variable->reference))
        return must_format("%" PRId64, (int64_t)variable->reference >> REFERENCE_TAG_BITS);
    uint64_t object = object_in(reader, variable);
    return object ? python_repr(reader, object) : NULL;
}

void python_read_locals(const struct python_interpreter *interpreter, pid_t tid, uint64_t frame_address,
                        local_list *locals)
{
    struct python_reader reader = python_reader_for(interpreter, tid);
    const struct python_object_layout *objects = reader.objects;
    uint64_t code = python_frame_code(&reader, frame_address);
    uint32_t flags = python_read_u32(&reader, code + objects->code_flags);
    if (!(flags & CODE_OPTIMIZED) || !python_object_is(&reader, code, "code"))
        return;
    size_t argument_count = (size_t)python_read_u32(&reader, code + objects->code_argument_count) +
                            python_read_u32(&reader, code + objects->code_keyword_count) + !!(flags & CODE_VARARGS) +
                            !!(flags & CODE_VARKEYWORDS);

    AUTO_FREE variable_list variables = {0};
    read_variables(&reader, frame_address, code, &variables);
    for (size_t i = 0; i < variables.count; i++) {
        struct variable *variable = &variables.items[i];
        bool is_argument = i < argument_count;
        if (is_argument && !variable->reference && objects->code_cells)
            fetch_from_cell_slot(variable, &variables);
        AUTO_FREE char *name = python_read_name(&reader, variable->name);
        char *value = name ? value_of(&reader, variable) : NULL;
        if (value)
            ARRAY_PUSH(locals, (struct local_variable){TAKE_POINTER(name), value, is_argument});
    }
}

void python_read_frame_variables(struct python_reader *reader, uint64_t frame, python_dict_item_list *variables)
{
    AUTO_FREE variable_list slots = {0};
    read_variables(reader, frame, python_frame_code(reader, frame), &slots);
    ARRAY_EACH(slot, &slots) {
        uint64_t object = is_bare_int(reader, slot->reference) ? 0 : object_in(reader, slot);
        if (object)
            ARRAY_PUSH(variables, (struct python_dict_item){slot->name, object});
    }
}

static uint64_t count_names(struct python_reader *reader, uint64_t code, uint32_t member)
{
    return member ? python_read_word(reader, python_read_word(reader, code + member) + reader->layout->object_size) : 0;
}

size_t python_read_value_stack(struct python_reader *reader, uint64_t frame, uint64_t *slots, size_t capacity)
{
    const struct python_object_layout *objects = reader->objects;
    uint64_t code = python_frame_code(reader, frame);
    uint64_t first = count_names(reader, code, objects->code_variables) +
                     count_names(reader, code, objects->code_cells) +
                     count_names(reader, code, objects->code_free_variables);
    size_t size = python_read_u32(reader, code + objects->code_stack_size), count = MIN(size, capacity);
    if (!python_read(reader, frame + objects->frame_variables + first * sizeof *slots, slots, count * sizeof *slots))
        return 0;
    for (size_t i = 0; i < count; i++)
        slots[i] = object_of(slots[i]);
    return count;
}
