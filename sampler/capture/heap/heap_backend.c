/* The backend of the heap's modes. The preloaded library captures, and this collects. It never stops the target. */
#include <errno.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "sampler/capture/heap/heap_process.h"
#include "sampler/target/diagnose.h"

#define CHILDREN_INTERVAL_NS (250 * NS_PER_MS)

enum {
    MAX_WAITING_KNOCKS = 64
};

struct heap_backend {
    struct heap_session session;
    int door_fd; /* Where processes knock. It is shut while nobody would answer. */
    uint64_t children_due_ns;
    bool has_passed_over_child;
};

static struct heap_process *heap_of(struct heap_backend *self, struct followed_process *process)
{
    if (!process->backend_data)
        process->backend_data = heap_process_new(&self->session, process);
    return process->backend_data;
}

static void heap_close(void *argument)
{
    struct heap_backend *self = argument;
    ARRAY_EACH(process, &self->session.context->followed.processes) {
        if ((*process)->backend_data)
            heap_process_free(TAKE_POINTER((*process)->backend_data));
    }
    close_pointee(&self->door_fd);
    free(self->session.records.items);
    free(self);
}

static struct error *explain_refusal(struct error *error, const struct followed_process *process)
{
    struct error *cause = error->code == EACCES || error->code == EPERM ? diagnose_ptrace(process->pid) : NULL;
    if (cause) {
        error_free(error);
        return cause;
    }
    error = error_context(error, "cannot record the heap of %d (%s)", process->pid, process->stat.name);
    if (error->code == EBUSY)
        return error_hint(error, "Wait for that one to end.");
    return error_hint(
        error,
        "perfspy injects nothing. Launch it with `perfspy record --mode heap -- COMMAND`, or start it with\n"
        "LD_PRELOAD=$(perfspy heap --library) and attach later. For a running Python, use "
        "`perfspy heap --pid %d`.",
        process->pid);
}

static struct error *heap_open(struct backend_context *context, void **result)
{
    const char *invitation = context->sampling->invitation;
    struct heap_backend *self = MUST_COPY((struct heap_backend){
        .session = {context, hash_bytes(invitation, strlen(invitation)) | 1, .is_paused = true}, .door_fd = -1});
    context->lacks_heap_library = true;
    ARRAY_EACH(process, &context->followed.processes) {
        struct error *error = context->scope->is_launched ? NULL : heap_process_link(heap_of(self, *process));
        if (error) {
            heap_close(self);
            return explain_refusal(error, *process);
        }
    }
    if (!context->scope->is_launched)
        event_queue_push(&context->queue, event_new_note("What was allocated before perfspy attached is not counted."));
    *result = self;
    return NULL;
}

/* Without it, a process is found by the next look, a little after its start. */
static int open_door(const char *invitation)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    size_t length = strcspn(invitation, "/");
    memcpy(name.sun_path + 1, invitation, length);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool is_open = fd >= 0 &&
                   bind(fd, (struct sockaddr *)&name, offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0 &&
                   listen(fd, MAX_WAITING_KNOCKS) == 0;
    return is_open ? TAKE_FD(fd) : -1;
}

static void set_paused(struct heap_backend *self, bool is_paused)
{
    self->session.is_paused = is_paused;
    ARRAY_EACH(process, &self->session.context->followed.processes) {
        heap_process_order(heap_of(self, *process));
    }
}

static void heap_start(void *argument)
{
    struct heap_backend *self = argument;
    self->door_fd = open_door(self->session.context->sampling->invitation);
    set_paused(self, false);
    backend_measure_resident(self->session.context);
}

/* Anyone can knock. Only a descendant has the secret, even one whose parent has gone. */
static bool is_invited(const struct backend_context *context, pid_t pid)
{
    struct heap_link link;
    struct error *error = heap_link_open(&link, pid);
    bool has_secret =
        !error && strncmp(link.descriptor.invitation, context->sampling->invitation, HEAP_INVITATION_SIZE) == 0;
    heap_link_close(&link);
    error_free(error);
    return has_secret;
}

static void answer(struct heap_backend *self, pid_t pid)
{
    struct backend_context *context = self->session.context;
    struct followed_process *process = followed_find(&context->followed, pid);
    if (!process && context->followed.includes_children && is_invited(context, pid))
        process = followed_add(&context->followed, pid, false);
    if (process) {
        heap_process_visit(heap_of(self, process), true);
    } else if (!self->has_passed_over_child && is_invited(context, pid)) {
        self->has_passed_over_child = true;
        event_queue_push(&context->queue,
                         event_new_note("The target started other programs. For their heaps too, add --subprocesses."));
    }
}

static void answer_door(struct heap_backend *self)
{
    for (int i = 0; i < MAX_WAITING_KNOCKS; i++) {
        AUTO_CLOSE int fd = accept4(self->door_fd, NULL, NULL, SOCK_CLOEXEC);
        struct ucred caller;
        if (fd < 0)
            return;
        if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &caller, &(socklen_t){sizeof caller}) == 0 && caller.pid > 0)
            answer(self, caller.pid);
    }
}

static void collect(struct heap_backend *self)
{
    struct backend_context *context = self->session.context;
    struct followed *followed = &context->followed;
    uint64_t now_ns = clock_now_ns();
    if (followed->includes_children && now_ns >= self->children_due_ns) {
        self->children_due_ns = now_ns + CHILDREN_INTERVAL_NS;
        followed_add_descendants(followed);
    }
    for (size_t i = 0; i < followed->processes.count;) {
        struct followed_process *process = followed->processes.items[i];
        struct heap_process *heap = heap_of(self, process);
        if (followed_check(process, now_ns)) {
            heap_process_visit(heap, false);
            i++;
            continue;
        }
        heap_process_bury(heap);
        heap_process_free(heap);
        followed_remove(followed, i);
    }
    backend_publish(context, now_ns);
}

static void heap_run(void *argument)
{
    struct heap_backend *self = argument;
    struct backend_context *context = self->session.context;
    struct pollfd fds[] = {{.fd = context->stop_fd, .events = POLLIN}, {.fd = self->door_fd, .events = POLLIN}};
    for (uint64_t due_ns = 0; !fds[0].revents;) {
        if (clock_now_ns() >= due_ns) {
            collect(self);
            due_ns = clock_now_ns() + BACKEND_BATCH_NS;
        }
        uint64_t now_ns = clock_now_ns();
        struct timespec timeout = timespec_from_ns(due_ns - MIN(due_ns, now_ns));
        if (ppoll(fds, COUNT_OF(fds), &timeout, NULL) > 0 && fds[1].revents)
            answer_door(self);
    }
    set_paused(self, true);
    context->stopped_ns = clock_now_ns();
    if (self->door_fd >= 0)
        close(TAKE_FD(self->door_fd));
    collect(self);
}

const struct backend heap_backend = {"preload", heap_open, heap_start, heap_run, heap_close};
