#include "symbolize/runtimes/python/locks/lock_objects.h"

#include "symbolize/runtimes/python/locks/lock_layout.h"

struct python_lock_type python_lock_type_of(struct python_reader *reader, uint64_t type)
{
    const struct python_layout *layout = reader->layout;
    if (python_type_inherits(reader, type, PYTHON_RLOCK_TYPE_NAME))
        return (struct python_lock_type){true, true, python_rlock_has_mutex(layout)};
    if (!python_type_inherits(reader, type, PYTHON_LOCK_TYPE_NAME))
        return (struct python_lock_type){0};
    uint64_t basic_size = python_read_word(reader, type + layout->type_basic_size);
    return (struct python_lock_type){true, false, python_lock_has_mutex(layout, basic_size)};
}

bool python_read_lock_as(struct python_reader *reader, uint64_t object, struct python_lock_type type, struct lock *lock)
{
    if (!type.is_lock)
        return false;
    uint64_t body = python_object_body(reader->layout, object);
    *lock = (struct lock){.runtime_address = type.has_mutex ? body : python_read_word(reader, body),
                          .kind = LOCK_OBJECT,
                          .word_size = type.has_mutex ? sizeof(uint8_t) : sizeof(uint32_t),
                          .owner_address = type.is_recursive ? body + PYTHON_RLOCK_OWNER_OFFSET : 0};
    return lock->runtime_address != 0;
}

bool python_read_lock(struct python_reader *reader, uint64_t object, struct lock *lock)
{
    uint64_t type = python_read_word(reader, object + reader->layout->object_type);
    return python_read_lock_as(reader, object, python_lock_type_of(reader, type), lock);
}
