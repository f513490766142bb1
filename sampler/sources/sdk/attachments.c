#include "sampler/sources/sdk/attachments.h"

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
    MAX_ATTACHMENT_COUNT = 8192,
    MAX_NOTE_COUNT = 8
};

void attachments_add_note(struct attachments *attachments, const char *format, ...)
{
    if (attachments->notes.count < MAX_NOTE_COUNT)
        ARRAY_PUSH(&attachments->notes, FORMAT_ARGUMENTS(format));
}

static void remove_at(struct attachments *attachments, size_t index)
{
    struct attachment *attachment = &attachments->open.items[index];
    wire_buffer_switch_off(attachment->buffer);
    if (!attachment->liveness.has_ended)
        wire_buffer_trim(attachment->buffer);
    wire_buffer_close(attachment->buffer);
    liveness_deinit(&attachment->liveness);
    *attachment = attachments->open.items[--attachments->open.count];
}

void attachments_deinit(struct attachments *attachments)
{
    while (attachments->open.count)
        remove_at(attachments, 0);
    free(attachments->open.items);
    ARRAY_FREE(batch, &attachments->batches, free(batch->bytes.items));
    ARRAY_FREE(note, &attachments->notes, free(*note));
    free(attachments->request);
}

bool attachments_has(const struct attachments *attachments, uint64_t inode)
{
    return ARRAY_ANY(attachment, &attachments->open, attachment->buffer->inode == inode);
}

static uint64_t program_now_ns(const struct attachment *attachment)
{
    return clock_now_ns() + (uint64_t)attachment->origin.clock_offset_ns;
}

/* A program that wakes must find the session, so the signal comes last. */
static void send_request(const struct attachments *attachments, struct attachment *attachment, bool begins_session)
{
    int wake_signal = wire_buffer_set_request(attachment->buffer, attachments->request);
    if (begins_session) {
        /* A recorder that died may have left the buffer full. */
        AUTO_FREE wire_bytes stale = {0};
        wire_buffer_drain(attachment->buffer, true, SIZE_MAX, &stale);
        attachment->session_ns = clock_now_ns();
        wire_buffer_switch_on(attachment->buffer, attachments->address, program_now_ns(attachment));
    }
    if (wake_signal && *attachments->request && liveness_check(&attachment->liveness))
        kill(attachment->origin.pid, wake_signal);
}

static void note_lapse(struct attachments *attachments)
{
    attachments_add_note(attachments, "Some spans are missing: a program stopped recording while perfspy did not run.");
}

void attachments_add(struct attachments *attachments, struct wire_buffer *buffer, struct origin origin,
                     uint64_t earliest_ns)
{
    struct proc_stat stat = {0};
    struct proc_status status;
    proc_read_stat(origin.pid, &stat);
    memcpy(origin.name, stat.name, sizeof origin.name);
    origin.id = ++attachments->last_id;
    origin.has_own_pids = proc_read_status(origin.pid, &status) && status.inner_id != origin.pid;
    origin.clock_offset_ns = kernel_clock_offset_of(origin.pid);
    struct attachment attachment = {.origin = origin, .buffer = buffer, .session_ns = earliest_ns, .is_new = true};
    liveness_init(&attachment.liveness, origin.pid, buffer->inode);
    ARRAY_PUSH(&attachments->open, attachment);
    if (attachments->open.count > MAX_ATTACHMENT_COUNT) {
        remove_at(attachments, MAX_ATTACHMENT_COUNT);
        attachments_add_note(attachments, "Spans were read from only %d buffers at a time, and there were more.",
                             MAX_ATTACHMENT_COUNT);
        return;
    }
    if (wire_buffer_has_address(buffer, attachments->address) && !wire_buffer_is_on(buffer))
        note_lapse(attachments);
    send_request(attachments, &attachments->open.items[attachments->open.count - 1],
                 !wire_buffer_is_addressed_to(buffer, attachments->address));
}

void attachments_remove(struct attachments *attachments, uint64_t id)
{
    for (size_t i = attachments->open.count; i-- > 0;)
        if (attachments->open.items[i].origin.id == id)
            remove_at(attachments, i);
}

void attachments_set_request(struct attachments *attachments, char *request)
{
    AUTO_FREE char *earlier = TAKE_VALUE(attachments->request, request);
    if (earlier && strcmp(earlier, request) == 0)
        return;
    ARRAY_EACH(attachment, &attachments->open) {
        if (attachment->session_ns)
            send_request(attachments, attachment, false);
    }
}

/* The backlog becomes spans all at once, and writing those takes a few times as much again. */
static size_t max_backlog_size(struct attachments *attachments)
{
    if (!attachments->max_backlog_size)
        attachments->max_backlog_size = MAX(MIN(memory_room_find().bytes / 16, MAX_BACKLOG_SIZE), MIN_BACKLOG_SIZE);
    return attachments->max_backlog_size;
}

static void copy_batch(struct attachments *attachments, struct attachment *attachment, enum batch_ending ending)
{
    struct batch batch = {.origin = attachment->origin, .from_ns = attachment->session_ns, .ending = ending};
    size_t limit = max_backlog_size(attachments) * (ending == BATCH_GOES_ON ? 1 : 2);
    size_t room = limit - MIN(attachments->backlog_size, limit);
    if (attachment->session_ns && room)
        batch.lost_count = wire_buffer_drain(attachment->buffer, ending != BATCH_GOES_ON, room, &batch.bytes);
    if (attachment->session_ns && ending != BATCH_GOES_ON && batch.bytes.count >= room)
        attachments_add_note(
            attachments, "Events came faster than perfspy could read them, so some programs' last ones are missing.");
    batch.to_ns = clock_now_ns();
    attachments->backlog_size += batch.bytes.count;
    if (TAKE_VALUE(attachment->is_new, false) || batch.bytes.count || batch.lost_count || ending != BATCH_GOES_ON)
        ARRAY_PUSH(&attachments->batches, batch);
}

void attachments_drain(struct attachments *attachments, pid_t pid)
{
    for (size_t i = attachments->open.count; i-- > 0;) {
        struct attachment *attachment = &attachments->open.items[i];
        if (pid && attachment->origin.pid != pid)
            continue;
        bool is_alive = liveness_check(&attachment->liveness);
        bool has_lapsed = attachment->session_ns && !wire_buffer_is_on(attachment->buffer);
        if (has_lapsed)
            note_lapse(attachments);
        if (!is_alive) {
            copy_batch(attachments, attachment, BATCH_IS_LAST);
            remove_at(attachments, i);
        } else if (has_lapsed) {
            copy_batch(attachments, attachment, BATCH_PAUSES);
            send_request(attachments, attachment, true);
        } else if (attachment->session_ns) {
            wire_buffer_renew(attachment->buffer, program_now_ns(attachment));
            copy_batch(attachments, attachment, BATCH_GOES_ON);
        }
    }
}

void attachments_switch_on(struct attachments *attachments)
{
    ARRAY_EACH(attachment, &attachments->open) {
        if (!attachment->session_ns)
            send_request(attachments, attachment, true);
    }
}

void attachments_switch_off(struct attachments *attachments)
{
    attachments_drain(attachments, 0);
    ARRAY_EACH(attachment, &attachments->open) {
        wire_buffer_switch_off(attachment->buffer);
        copy_batch(attachments, attachment, BATCH_PAUSES);
        attachment->session_ns = 0;
    }
}
