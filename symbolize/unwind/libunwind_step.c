#include "symbolize/unwind/libunwind_step.h"

#include <libunwind.h>
#include <stdlib.h>

/* libunwind exports this for its own ptrace and core dump front ends, but puts it in no header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
extern int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table, unw_proc_info_t *info,
                               int need_unwind_info, void *argument);

/* We know the entry already, so libunwind searches a table of that one entry, at an address that nothing else has. */
#define TABLE_ADDRESS 8

/* An expression can loop, and only a failed read ends it. libunwind reads unwind rules a byte at a time. */
#define MAX_READS 100000

struct session {
    const struct libunwind_step *step;
    const struct fde_range *entry;
    bool is_parsing_entry;
    unsigned read_count;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info, int need_unwind_info,
                          void *argument)
{
    struct session *session = argument;
    uint64_t start = session->entry->start + session->step->load_bias;
    unw_dyn_info_t table = {
        .start_ip = start,
        .end_ip = session->entry->end + session->step->load_bias,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = start, .table_data = TABLE_ADDRESS, .table_len = 1},
    };
    if (ip < table.start_ip || ip >= table.end_ip)
        return -UNW_EINVAL;
    session->is_parsing_entry = true;
    int result = search_unwind_table(space, ip, &table, info, need_unwind_info, argument);
    session->is_parsing_entry = false;
    /* On UNW_ENOINFO libunwind would start guessing. */
    return result < 0 ? -UNW_EINVAL : result;
}

static bool read_eh_frame(const struct libunwind_step *step, uint64_t runtime_address, unw_word_t *word)
{
    const Elf_Data *data = step->entries->eh_frame;
    uint64_t offset = runtime_address - step->load_bias - step->entries->eh_frame_address;
    bool found = false;
    *word = 0;
    /* libunwind reads aligned words, which may hang over either end. */
    for (size_t i = 0; i < sizeof *word; i++) {
        if (offset + i < data->d_size) {
            *word |= (unw_word_t)((const uint8_t *)data->d_buf)[offset + i] << 8 * i;
            found = true;
        }
    }
    return found;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *word, int is_write, void *argument)
{
    (void)space;
    struct session *session = argument;
    if (is_write || ++session->read_count > MAX_READS)
        return -UNW_EINVAL;
    if (session->is_parsing_entry && address == TABLE_ADDRESS) {
        *word = (session->entry->fde_address - session->entry->start) << 32;
        return 0;
    }
    if (stack_copy_read(session->step->stack, address, word) || read_eh_frame(session->step, address, word))
        return 0;
    /* An entry points to a C++ personality routine, which only exceptions need. And on some architectures libunwind
     * looks at the code for a signal's return, which we have ruled out. */
    return session->is_parsing_entry || address == session->step->runtime_address ? 0 : -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int is_write, void *argument)
{
    (void)space;
    const struct libunwind_step *step = ((const struct session *)argument)->step;
    if (is_write || number < 0 || number >= REGISTER_COUNT || !(step->registers->known & REGISTER_BIT(number)))
        return -UNW_EBADREG;
    *value = number == REGISTER_PC ? step->runtime_address : step->registers->values[number];
    return 0;
}

// NOLINTNEXTLINE(readability-non-const-parameter): libunwind sets the signature.
static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *address, void *argument)
{
    (void)space, (void)address, (void)argument;
    return -UNW_ENOINFO;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *argument)
{
    (void)space, (void)info, (void)argument;
}

struct unw_addr_space *libunwind_open(void)
{
    unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = get_dyn_info_list_addr,
        .access_mem = access_mem,
        .access_reg = access_reg,
    };
    unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
    if (!space)
        abort();
    /* Its cache goes by runtime address, and one address can mean another function in the next sample. */
    unw_set_caching_policy(space, UNW_CACHE_NONE);
    return space;
}

void libunwind_close(struct unw_addr_space *libunwind)
{
    unw_destroy_addr_space(libunwind);
}

enum step_result libunwind_step(struct unw_addr_space *libunwind, const struct libunwind_step *step)
{
    struct session session = {step, .entry = fde_index_find(step->entries, step->runtime_address - step->load_bias)};
    unw_cursor_t cursor;
    if (!session.entry || !session.entry->fde_address || unw_init_remote(&cursor, libunwind, &session) != 0)
        return STEP_FAILED;
    int result = unw_step(&cursor);
    if (result < 0)
        return STEP_FAILED;

    struct registers caller = {0};
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (unw_get_reg(&cursor, number == REGISTER_PC ? UNW_REG_IP : number, &caller.values[number]) == 0)
            caller.known |= REGISTER_BIT(number);
    caller.values[REGISTER_PC] &= CODE_ADDRESS_MASK;
    caller.known &= ~LINK_REGISTER_MASK;
    if (!caller.values[REGISTER_PC])
        return STEP_OUTERMOST;
    *step->registers = caller;
    return STEP_DONE;
}
