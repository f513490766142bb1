#include "sampler/sources/probes/links.h"

#include <errno.h>
#include <linux/close_range.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

enum {
    MAX_IDLE_THREADS = 512, /* Further links get theirs only when they are closed. */
    STACK_SIZE = 64 << 10,
};

struct link {
    int fd;
    bool has_thread, has_own_table;
    pthread_t thread;
    sem_t is_ready, should_close;
};

static void *hold(void *argument)
{
    struct link *link = argument;
    link->has_own_table = syscall(SYS_close_range, link->fd + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0;
    if (link->has_own_table && link->fd > 0)
        syscall(SYS_close_range, 0, link->fd - 1, 0);
    sem_post(&link->is_ready);
    TEMP_FAILURE_RETRY(sem_wait(&link->should_close));
    close(link->fd);
    return NULL;
}

static void start_thread(struct links *links, struct link *link)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    link->has_thread = pthread_create(&link->thread, &attributes, hold, link) == 0;
    pthread_attr_destroy(&attributes);
    links->thread_count += link->has_thread;
    if (link->has_thread)
        ARRAY_PUSH(&links->arriving, link);
}

struct link *links_add(struct links *links, int fd)
{
    struct link *link = MUST_COPY((struct link){.fd = fd});
    sem_init(&link->is_ready, false, 0);
    sem_init(&link->should_close, false, 0);
    if (links->thread_count < MAX_IDLE_THREADS)
        start_thread(links, link);
    return link;
}

void links_settle(struct links *links)
{
    ARRAY_EACH(link, &links->arriving) {
        TEMP_FAILURE_RETRY(sem_wait(&(*link)->is_ready));
        if ((*link)->has_own_table)
            close((*link)->fd);
    }
    free(links->arriving.items);
    links->arriving = (link_list){0};
}

static void reap(struct links *links, bool waits)
{
    size_t count = links->closing.count;
    ARRAY_SIFT(link, &links->closing, (waits ? pthread_join : pthread_tryjoin_np)((*link)->thread, NULL) != 0,
               free(*link));
    links->thread_count -= count - links->closing.count;
}

void links_close(struct links *links, link_list *list)
{
    reap(links, false);
    ARRAY_EACH(link, list) {
        if (!(*link)->has_thread)
            start_thread(links, *link);
    }
    links_settle(links);
    ARRAY_EACH(link, list) {
        if ((*link)->has_thread) {
            sem_post(&(*link)->should_close);
            ARRAY_PUSH(&links->closing, *link);
        } else {
            close((*link)->fd);
            free(*link);
        }
    }
    free(list->items);
    *list = (link_list){0};
}

void links_await_closed(struct links *links)
{
    reap(links, true);
    free(links->closing.items);
    links->closing = (link_list){0};
}
