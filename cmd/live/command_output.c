#include "cmd/live/command_output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/memory.h"
#include "base/signal_set.h"
#include "cmd/cli/messages.h"

enum {
    CHUNK_BYTES = 4096,
    MAX_PENDING_CHUNKS = 256 /* Far more than a pseudo-terminal holds. */
};

struct relay {
    int source_fd, control_fd; /* Each is -1 once its other end has closed. */
    int spool_fd;              /* A file with no name; -1 once it has been printed. */
    size_t lost_bytes;
    int loss_code;
};

/* Returns how many bytes were left unwritten. */
static size_t write_all(int fd, const char *bytes, size_t size)
{
    for (ssize_t count; size && (count = TEMP_FAILURE_RETRY(write(fd, bytes, size))) > 0; size -= (size_t)count)
        bytes += count;
    return size;
}

/* Passes on one chunk of the command's output. Returns false if none was waiting. */
static bool pass_chunk(struct relay *relay)
{
    char chunk[CHUNK_BYTES];
    ssize_t size = read(relay->source_fd, chunk, sizeof chunk);
    if (size <= 0) {
        if (size == 0 || errno != EAGAIN)
            relay->source_fd = -1;
        return false;
    }
    size_t unwritten = write_all(relay->spool_fd < 0 ? STDOUT_FILENO : relay->spool_fd, chunk, (size_t)size);
    if (unwritten) {
        relay->lost_bytes += unwritten;
        relay->loss_code = errno;
    }
    return true;
}

/* Ctrl-C reaches the relay too, where it stays pending. */
static bool take_interrupt(void)
{
    sigset_t set = SIGNAL_SET(SIGINT);
    return sigtimedwait(&set, NULL, &(struct timespec){0}) == SIGINT;
}

static void print_spool(struct relay *relay)
{
    AUTO_CLOSE int fd = TAKE_FD(relay->spool_fd);
    if (fd < 0)
        return;
    /* Forget the Ctrl-C that ended `top`. */
    take_interrupt();
    char chunk[CHUNK_BYTES];
    off_t offset = 0, end = lseek(fd, 0, SEEK_END);
    for (ssize_t size; !take_interrupt() && (size = pread(fd, chunk, sizeof chunk, offset)) > 0; offset += size)
        write_all(STDOUT_FILENO, chunk, (size_t)size);
    if (offset < end)
        message_print("skipped %jd bytes of the command's output", (intmax_t)(end - offset));
    if (relay->lost_bytes)
        message_print("%zu bytes of the command's output could not be kept in " P_tmpdir ": %s", relay->lost_bytes,
                      strerror(relay->loss_code));
}

/* perfspy sends a byte to ask for all the output so far, and gets it back once that is printed. */
static void obey(struct relay *relay)
{
    char request;
    bool is_asked = read(relay->control_fd, &request, 1) == 1;
    print_spool(relay);
    for (int i = 0; i < MAX_PENDING_CHUNKS && pass_chunk(relay); i++)
        continue;
    if (!is_asked || send(relay->control_fd, &request, 1, MSG_NOSIGNAL) != 1)
        relay->control_fd = -1;
}

static void run_relay(struct relay *relay)
{
    while (relay->source_fd >= 0 || relay->control_fd >= 0) {
        struct pollfd ends[] = {{.fd = relay->source_fd, .events = POLLIN},
                                {.fd = relay->control_fd, .events = POLLIN}};
        poll(ends, COUNT_OF(ends), -1);
        if (ends[0].revents)
            pass_chunk(relay);
        if (ends[1].revents)
            obey(relay);
    }
}

/* The relay is a grandchild, as it may outlive us: it lasts while anything that the command started can still print. */
static bool fork_relay(struct relay *relay, struct command_output *output)
{
    pid_t child = fork();
    if (child == 0) {
        command_output_deinit(output);
        pid_t grandchild = fork();
        if (grandchild == 0)
            run_relay(relay);
        _exit(grandchild < 0 ? errno : 0);
    }
    int status = 0;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return false;
    errno = WEXITSTATUS(status);
    return status == 0;
}

static bool open_terminal(int *source_fd, int *command_fd)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    struct termios modes;
    if (openpty(source_fd, command_fd, NULL, NULL, &size) != 0 || tcgetattr(*command_fd, &modes) != 0)
        return false;
    /* The real terminal does the translating. The command may open this one again, as /dev/stderr. */
    cfmakeraw(&modes);
    caller_give_file(*command_fd);
    return tcsetattr(*command_fd, TCSANOW, &modes) == 0 && fcntl(*command_fd, F_SETFD, FD_CLOEXEC) == 0 &&
           fcntl(*source_fd, F_SETFL, O_NONBLOCK) == 0;
}

struct error *command_output_start(struct command_output *output)
{
    AUTO_CLOSE int source_fd = -1;
    int ends[2] = {-1, -1};
    FILE *spool = tmpfile();
    bool is_ready = spool && open_terminal(&source_fd, &output->fd) &&
                    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
    AUTO_CLOSE int relay_fd = ends[1];
    output->control_fd = ends[0];
    is_ready =
        is_ready &&
        fork_relay(&(struct relay){.source_fd = source_fd, .control_fd = relay_fd, .spool_fd = fileno(spool)}, output);
    int code = errno;
    if (spool)
        fclose(spool);
    if (is_ready)
        return NULL;
    return error_hint(error_from_errno(code, "cannot keep the command's output"),
                      "That takes a pseudo-terminal and a file in " P_tmpdir
                      ". Or start the command by itself, and use --pid.");
}

void command_output_release(const struct command_output *output)
{
    char request = 0;
    if (output->control_fd >= 0 && send(output->control_fd, &request, 1, MSG_NOSIGNAL) == 1)
        (void)!TEMP_FAILURE_RETRY(read(output->control_fd, &request, 1));
}

void command_output_deinit(struct command_output *output)
{
    close_pointee(&output->fd);
    close_pointee(&output->control_fd);
    *output = (struct command_output){-1, -1};
}
