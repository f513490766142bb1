#include "sampler/sources/sdk/taps.h"

#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/memory_room.h"
#include "sampler/kernel_clock.h"

enum {
    /* Ten seconds of a million spans each. Beyond it we leave the buffers to fill, and the programs count the loss. */
    MAX_BACKLOG_SIZE = 512 << 20,
    MIN_BACKLOG_SIZE = 4 << 20,
    MAX_TAP_COUNT = 8192,
    MAX_NOTE_COUNT = 8
};

void taps_add_note(struct taps *taps, const char *format, ...)
{
    if (taps->notes.count >= MAX_NOTE_COUNT)
        return;
    va_list arguments;
    va_start(arguments, format);
    ARRAY_PUSH(&taps->notes, must_vformat(format, arguments));
    va_end(arguments);
}

static void remove_at(struct taps *taps, size_t index)
{
    struct tap *tap = &taps->open.items[index];
    wire_buffer_switch_off(tap->buffer);
    if (!tap->liveness.has_ended)
        wire_buffer_trim(tap->buffer);
    wire_buffer_close(tap->buffer);
    liveness_deinit(&tap->liveness);
    *tap = taps->open.items[--taps->open.count];
}

void taps_deinit(struct taps *taps)
{
    while (taps->open.count)
        remove_at(taps, 0);
    free(taps->open.items);
    ARRAY_EACH(haul, &taps->hauls) {
        free(haul->bytes.items);
    }
    free(taps->hauls.items);
    ARRAY_EACH(note, &taps->notes) {
        free(*note);
    }
    free(taps->notes.items);
    free(taps->request);
}

bool taps_has(const struct taps *taps, uint64_t inode)
{
    ARRAY_EACH(tap, &taps->open) {
        if (tap->buffer->inode == inode)
            return true;
    }
    return false;
}

static uint64_t program_now_ns(const struct tap *tap)
{
    return clock_now_ns() + (uint64_t)tap->origin.clock_offset_ns;
}

/* A program that wakes must find the session, so the signal comes last. */
static void send_request(const struct taps *taps, struct tap *tap, bool begins_session)
{
    int wake_signal = wire_buffer_set_request(tap->buffer, taps->request);
    if (begins_session) {
        /* A recorder that died may have left the buffer full. */
        wire_bytes stale = {0};
        wire_buffer_drain(tap->buffer, true, &stale);
        free(stale.items);
        tap->session_ns = clock_now_ns();
        wire_buffer_switch_on(tap->buffer, taps->address, program_now_ns(tap));
    }
    if (wake_signal && *taps->request && liveness_check(&tap->liveness))
        kill(tap->origin.pid, wake_signal);
}

void taps_add(struct taps *taps, struct wire_buffer *buffer, struct origin origin, uint64_t earliest_ns)
{
    struct proc_stat stat = {0};
    struct proc_status status;
    proc_read_stat(origin.pid, &stat);
    memcpy(origin.name, stat.name, sizeof origin.name);
    origin.id = ++taps->last_id;
    origin.has_own_pids = proc_read_status(origin.pid, &status) && status.inner_id != origin.pid;
    origin.clock_offset_ns = kernel_clock_offset_of(origin.pid);
    struct tap tap = {.origin = origin, .buffer = buffer, .session_ns = earliest_ns, .is_new = true};
    liveness_init(&tap.liveness, origin.pid, buffer->inode);
    ARRAY_PUSH(&taps->open, tap);
    if (taps->open.count > MAX_TAP_COUNT) {
        remove_at(taps, MAX_TAP_COUNT);
        taps_add_note(taps, "Spans were read from only %d buffers at a time, and there were more.", MAX_TAP_COUNT);
        return;
    }
    send_request(taps, &taps->open.items[taps->open.count - 1], !wire_buffer_is_addressed_to(buffer, taps->address));
}

void taps_remove(struct taps *taps, uint64_t id)
{
    for (size_t i = taps->open.count; i-- > 0;)
        if (taps->open.items[i].origin.id == id)
            remove_at(taps, i);
}

void taps_set_request(struct taps *taps, char *request)
{
    AUTO_FREE char *earlier = TAKE_VALUE(taps->request, request);
    if (earlier && strcmp(earlier, request) == 0)
        return;
    ARRAY_EACH(tap, &taps->open) {
        if (tap->session_ns)
            send_request(taps, tap, false);
    }
}

/* The backlog becomes spans all at once, and writing those takes a few times as much again. */
static size_t max_backlog_size(struct taps *taps)
{
    if (!taps->max_backlog_size)
        taps->max_backlog_size = MAX(MIN(memory_room_find().bytes / 16, MAX_BACKLOG_SIZE), MIN_BACKLOG_SIZE);
    return taps->max_backlog_size;
}

static void haul_in(struct taps *taps, struct tap *tap, enum haul_ending ending)
{
    struct haul haul = {.origin = tap->origin, .from_ns = tap->session_ns, .ending = ending};
    size_t limit = max_backlog_size(taps) * (ending == HAUL_GOES_ON ? 1 : 2);
    size_t room = limit - MIN(taps->backlog_size, limit);
    if (tap->session_ns && room)
        haul.lost_count = wire_buffer_drain_some(tap->buffer, ending != HAUL_GOES_ON, room, &haul.bytes);
    if (tap->session_ns && ending != HAUL_GOES_ON && haul.bytes.count >= room)
        taps_add_note(taps,
                      "Events came faster than perfspy could read them, so some programs' last ones are missing.");
    haul.to_ns = clock_now_ns();
    taps->backlog_size += haul.bytes.count;
    if (TAKE_VALUE(tap->is_new, false) || haul.bytes.count || haul.lost_count || ending != HAUL_GOES_ON)
        ARRAY_PUSH(&taps->hauls, haul);
}

void taps_drain(struct taps *taps, pid_t pid)
{
    for (size_t i = taps->open.count; i-- > 0;) {
        struct tap *tap = &taps->open.items[i];
        if (pid && tap->origin.pid != pid)
            continue;
        if (!liveness_check(&tap->liveness)) {
            haul_in(taps, tap, HAUL_IS_LAST);
            remove_at(taps, i);
        } else if (tap->session_ns && !wire_buffer_is_on(tap->buffer)) {
            haul_in(taps, tap, HAUL_PAUSES);
            taps_add_note(taps, "Some spans are missing: a program stopped recording while perfspy did not run.");
            send_request(taps, tap, true);
        } else if (tap->session_ns) {
            wire_buffer_renew(tap->buffer, program_now_ns(tap));
            haul_in(taps, tap, HAUL_GOES_ON);
        }
    }
}

void taps_switch_on(struct taps *taps)
{
    ARRAY_EACH(tap, &taps->open) {
        if (!tap->session_ns)
            send_request(taps, tap, true);
    }
}

void taps_switch_off(struct taps *taps)
{
    taps_drain(taps, 0);
    ARRAY_EACH(tap, &taps->open) {
        wire_buffer_switch_off(tap->buffer);
        haul_in(taps, tap, HAUL_PAUSES);
        tap->session_ns = 0;
    }
}
