/* Part of perfspy.h: writes events, each thread into a chunk of its own. */
#ifndef PERFSPY_WRITER_H
#define PERFSPY_WRITER_H

#include "buffer.h"

enum {
    PERFSPY_MAX_TEXT_SIZE = 1024,
    PERFSPY_MAX_KEY_SIZE = 255,
    PERFSPY_RECORD_RESERVE = 64 /* For the resident size, the count of what did not fit, the padding and the time. */
};

/* Copies a text that is too long: cuts it between two UTF-8 characters, and ends it with dots. */
PERFSPY_COLD size_t perfspy_put_cut_text(char *place, const char *text, size_t max_size)
{
    size_t size = max_size - 3;
    while (size > max_size - 6 && (text[size] & 0xc0) == 0x80)
        size--;
    memcpy(place, text, size);
    memset(place + size, '.', 3);
    return size + 3;
}

static inline size_t perfspy_put_text(char *place, const void *text, size_t size, size_t max_size)
{
    if (__builtin_expect(size > max_size, 0))
        return perfspy_put_cut_text(place, (const char *)text, max_size);
    if (size)
        memcpy(place, text, size);
    return size;
}

/* Returns the field's end. */
static inline char *perfspy_put_field(char *place, int tag, const char *key, const void *value, size_t size)
{
    struct perfspy_wire_field field;
    char *next = place + sizeof field;
    field.tag = (uint8_t)tag;
    field.key_size = (uint8_t)perfspy_put_text(next, key, perfspy_length(key), PERFSPY_MAX_KEY_SIZE);
    field.value_size = (uint16_t)perfspy_put_text(next + field.key_size, value, size, PERFSPY_MAX_TEXT_SIZE);
    memcpy(place, &field, sizeof field);
    return next + field.key_size + field.value_size;
}

static inline char *perfspy_first_field(const struct perfspy_thread *thread)
{
    return thread->next + sizeof(struct perfspy_wire_record);
}

/* The record's first word is written last, as that makes it visible to perfspy. The padding is zeros already. */
static inline void perfspy_finish_record(struct perfspy_thread *thread, int type, const char *end, uint64_t ts_ns)
{
    size_t size = (((size_t)(end - thread->next) + 7) & ~(size_t)7) + sizeof ts_ns;
    struct perfspy_wire_record record = {(uint16_t)type, (uint16_t)size, thread->tid};
    uint64_t head, *words = (uint64_t *)(void *)thread->next;
    memcpy(&head, &record, sizeof head);
    words[size / 8 - 1] = ts_ns;
    PERFSPY_STORE(words[0], head);
    thread->next += size;
}

/* Sends the thread's name now, as the thread may be gone before perfspy could read it from /proc. */
PERFSPY_COLD void perfspy_put_thread_name(struct perfspy_thread *thread)
{
    char name[16] = "";
    PERFSPY_CALL(SYS_prctl, PERFSPY_PR_GET_NAME, name, 0, 0);
    char *end = perfspy_put_field(perfspy_first_field(thread), PERFSPY_WIRE_FIELD_NAME, NULL, name, strlen(name));
    end = perfspy_put_field(end, PERFSPY_WIRE_FIELD_CATEGORY, NULL, PERFSPY_WIRE_KERNEL_NAME,
                            sizeof PERFSPY_WIRE_KERNEL_NAME - 1);
    perfspy_finish_record(thread, PERFSPY_WIRE_THREAD_NAME, end, perfspy_now_ns());
}

static inline int perfspy_has_room(const struct perfspy_thread *thread, size_t size)
{
    return (uintptr_t)thread->end - (uintptr_t)thread->next >= size;
}

static inline void perfspy_count_drop(void)
{
    __atomic_add_fetch(&perfspy_v1_process.header->dropped, 1, __ATOMIC_RELAXED);
}

static inline int perfspy_replace_chunk(struct perfspy_thread *thread, uint64_t session)
{
    perfspy_close_chunk(thread);
    if (perfspy_now_ns() > PERFSPY_LOAD(perfspy_v1_process.header->lease_end_ns)) {
        perfspy_end_session(session);
        return 0;
    }
    if (!perfspy_take_chunk(thread)) {
        perfspy_count_drop();
        return 0;
    }
    thread->tid = (uint32_t)perfspy_libc_syscall(SYS_gettid);
    pthread_setspecific(perfspy_v1_process.thread_key, thread);
    if (thread->refused) {
        thread->refused = thread->measured = 0;
        perfspy_finish_record(thread, PERFSPY_WIRE_GAP, perfspy_first_field(thread), perfspy_now_ns());
    }
    return 1;
}

/* For a thread that is new to the session, or short of room. */
PERFSPY_COLD int perfspy_prepare_thread(struct perfspy_thread *thread, uint64_t session)
{
    int saved_errno = errno;
    int is_ready = session && (perfspy_has_room(thread, (size_t)2 * PERFSPY_WIRE_MAX_RECORD_SIZE) ||
                               perfspy_replace_chunk(thread, session));
    if (is_ready && thread->session != session) {
        thread->session = session;
        thread->measured = 0;
        perfspy_put_thread_name(thread);
    }
    errno = saved_errno;
    return is_ready;
}

static inline void perfspy_set_writing(struct perfspy_thread *thread, int is_writing)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    __atomic_store_n(&thread->is_writing, is_writing, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* Whether there is room for a record. A signal handler that interrupts the writing of one drops its own event. */
static inline int perfspy_begin_writing(struct perfspy_thread *thread)
{
    if (__builtin_expect(thread->is_writing, 0)) {
        perfspy_count_drop();
        return 0;
    }
    perfspy_set_writing(thread, 1);
    uint64_t session = PERFSPY_LOAD(*perfspy_v1_session);
    if (__builtin_expect(session == thread->session && perfspy_has_room(thread, PERFSPY_WIRE_MAX_RECORD_SIZE), 1) ||
        perfspy_prepare_thread(thread, session))
        return 1;
    perfspy_set_writing(thread, 0);
    return 0;
}

PERFSPY_COLD char *perfspy_put_resident_size(char *place)
{
    int saved_errno = errno;
    char text[128];
    const char *digit = strchr(perfspy_read_file("/proc/self/statm", text, sizeof text), ' ');
    uint64_t size = 0;
    while (digit && *++digit >= '0' && *digit <= '9')
        size = size * 10 + (uint64_t)(*digit - '0');
    size *= perfspy_libc_getauxval(PERFSPY_AT_PAGESZ);
    errno = saved_errno;
    return size ? perfspy_put_field(place, PERFSPY_WIRE_FIELD_RESIDENT, NULL, &size, sizeof size) : place;
}

static inline size_t perfspy_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* `limit` is where the reserve begins. Sets `is_measured` for perfspy_memory(). */
PERFSPY_OUTLINED char *perfspy_put_options(char *place, const char *limit, const struct perfspy_option *option,
                                           uint64_t *is_measured)
{
    uint64_t omitted = 0;
    for (; option->tag; option++) {
        int is_text = option->tag == PERFSPY_WIRE_FIELD_TEXT || option->tag == PERFSPY_WIRE_FIELD_CATEGORY;
        const void *value = is_text ? (const void *)option->text : (const void *)&option->number;
        size_t size = is_text ? perfspy_length(option->text) : sizeof option->number;
        size_t room = sizeof(struct perfspy_wire_field) +
                      perfspy_min(perfspy_length(option->key), PERFSPY_MAX_KEY_SIZE) +
                      perfspy_min(size, PERFSPY_MAX_TEXT_SIZE);
        if (option->tag == PERFSPY_WIRE_FIELD_RESIDENT)
            *is_measured = 1;
        else if (room > (size_t)(limit - place))
            omitted++;
        else
            place = perfspy_put_field(place, option->tag, option->key, value, size);
    }
    return omitted ? perfspy_put_field(place, PERFSPY_WIRE_FIELD_INTEGER, "[omitted]", &omitted, sizeof omitted)
                   : place;
}

/* An end's time is read first and a beginning's last, so that writing the records is not part of the span. */
static inline void perfspy_write_record(struct perfspy_thread *thread, int type, const char *name, size_t length,
                                        const struct perfspy_option *options)
{
    if (!perfspy_begin_writing(thread))
        return;
    uint64_t is_measured = 0, end_ns = type == PERFSPY_WIRE_END ? perfspy_now_ns() : 0;
    char *end = perfspy_first_field(thread);
    if (type != PERFSPY_WIRE_END)
        end = perfspy_put_field(end, PERFSPY_WIRE_FIELD_NAME, NULL, name, length);
    if (options && options->tag)
        end = perfspy_put_options(end, thread->next + PERFSPY_WIRE_MAX_RECORD_SIZE - PERFSPY_RECORD_RESERVE, options,
                                  &is_measured);
    if (type == PERFSPY_WIRE_BEGIN) {
        thread->measured = thread->measured << 1 | is_measured;
    } else if (type == PERFSPY_WIRE_END) {
        is_measured = thread->measured & 1;
        thread->measured >>= 1;
    }
    if (is_measured)
        end = perfspy_put_resident_size(end);
    perfspy_finish_record(thread, type, end, type == PERFSPY_WIRE_END ? end_ns : perfspy_now_ns());
    perfspy_set_writing(thread, 0);
}

PERFSPY_OUTLINED int perfspy_write(int type, const char *name, size_t length, const struct perfspy_option *options)
{
    perfspy_write_record(&perfspy_v1_thread, type, name, length, options);
    return 1;
}

PERFSPY_OUTLINED int perfspy_write_end(void)
{
    perfspy_write_record(&perfspy_v1_thread, PERFSPY_WIRE_END, NULL, 0, NULL);
    return 1;
}

/* It runs again if a later destructor writes more. */
PERFSPY_COLD void perfspy_on_thread_exit(void *unused)
{
    struct perfspy_thread *thread = &perfspy_v1_thread;
    (void)unused;
    if (PERFSPY_IS_ON() && perfspy_begin_writing(thread)) {
        perfspy_put_thread_name(thread);
        perfspy_finish_record(thread, PERFSPY_WIRE_THREAD_EXIT, perfspy_first_field(thread), perfspy_now_ns());
    }
    perfspy_set_writing(thread, 1);
    perfspy_close_chunk(thread);
    pthread_setspecific(perfspy_v1_process.thread_key, NULL);
    perfspy_set_writing(thread, 0);
}

#endif
