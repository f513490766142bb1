/* The futex is in the thread's ThreadIdentity. That starts with its link in a Mutex's ring of waiters, and points to a
 * record of the wait, on the thread's stack. The Mutex is one word, which points into the ring. */
#include "symbolize/locks/waits/abseil.h"

enum {
    IDENTITY_ALIGNMENT = 256,
    MUTEX_HAS_WAITERS = 4,
    MAX_FRAMES_SIZE = 1024,
    MAX_WAITERS = 256,
};

/* The start of a SynchWaitParams. */
struct wait_record {
    uint64_t how, condition, timeout, condition_variables_mutex, identity;
};

static uint64_t read_word(const struct futex_clues *futex, uint64_t address)
{
    uint64_t word;
    return address % sizeof word == 0 && remote_cache_read(futex->memory, address, &word, sizeof word) ? word : 0;
}

/* Returns its address, or 0. Where the identity points to it differs between versions. */
static uint64_t find_record(const struct futex_clues *futex, uint64_t identity, struct wait_record *record)
{
    for (uint64_t slot = identity; slot < futex->runtime_address; slot += sizeof slot) {
        uint64_t address = read_word(futex, slot);
        if (address - futex->stack_pointer < MAX_FRAMES_SIZE &&
            remote_cache_read(futex->memory, address, record, sizeof *record) && record->identity == identity)
            return address;
    }
    return 0;
}

static bool is_in_ring(const struct futex_clues *futex, uint64_t identity, uint64_t member)
{
    uint64_t next = identity;
    for (int count = 0; next && count < MAX_WAITERS; count++) {
        if (next == member)
            return true;
        next = read_word(futex, next);
        if (next == identity)
            break;
    }
    return false;
}

struct futex_guess abseil_guess(const struct futex_clues *futex)
{
    uint64_t identity = futex->runtime_address & -(uint64_t)IDENTITY_ALIGNMENT;
    struct wait_record record;
    uint64_t record_address = find_record(futex, identity, &record);
    if (!record_address || record.condition || record.condition_variables_mutex)
        return (struct futex_guess){record_address ? WAIT_CONDITION : WAIT_FUTEX, LOCK_OTHER, futex->runtime_address};
    /* The functions that wait have saved the Mutex's address. A thread that has been woken is in no ring. */
    for (uint64_t slot = futex->stack_pointer; slot < record_address; slot += sizeof slot) {
        uint64_t address = read_word(futex, slot), word = read_word(futex, address);
        if (word & MUTEX_HAS_WAITERS && is_in_ring(futex, identity, word & -(uint64_t)IDENTITY_ALIGNMENT))
            return (struct futex_guess){WAIT_LOCK, LOCK_FUTEX, address};
    }
    return (struct futex_guess){WAIT_LOCK, LOCK_OTHER, futex->runtime_address};
}
