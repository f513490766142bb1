/* search_service [SECONDS] serves made-up requests on a few threads, each with its own shard of the index. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "service.h"

enum {
    WORKER_COUNT = 3,
    QUERY_WORDS = 4,
    INGEST_PCT = 50,
    SEARCH_PCT = 46
};

struct worker {
    pthread_t thread;
    uint64_t seed;
    struct index shard;
    struct text document;
    long requests;
    uint32_t last_reply;
};

static atomic_bool is_stopping;

static uint32_t handle_ingest(struct worker *worker)
{
    uint32_t document = random_below(&worker->seed, DOCUMENT_COUNT);
    compose_document(&worker->seed, &worker->document);
    index_document(&worker->shard, (int)document, worker->document.bytes);
    return document;
}

static uint32_t handle_search(struct worker *worker)
{
    const char *words[QUERY_WORDS];
    for (int i = 0; i < QUERY_WORDS; i++)
        words[i] = random_word(&worker->seed);
    return (uint32_t)search_index(&worker->shard, words, QUERY_WORDS);
}

static uint32_t handle_request(struct worker *worker)
{
    uint32_t kind = random_below(&worker->seed, 100);
    if (kind < INGEST_PCT)
        return handle_ingest(worker);
    if (kind < INGEST_PCT + SEARCH_PCT)
        return handle_search(worker);
    return archive_document(&worker->document);
}

static void *serve(void *argument)
{
    struct worker *worker = argument;
    pthread_setname_np(pthread_self(), "worker");
    for (; !is_stopping; worker->requests++)
        worker->last_reply = handle_request(worker);
    return NULL;
}

int main(int argc, char **argv)
{
    static struct worker workers[WORKER_COUNT];
    for (int i = 0; i < WORKER_COUNT; i++) {
        workers[i].seed = (uint64_t)i;
        if (pthread_create(&workers[i].thread, NULL, serve, &workers[i]) != 0) {
            fputs("search_service: cannot start a thread\n", stderr);
            return 1;
        }
    }
    sleep(argc > 1 ? (unsigned)atoi(argv[1]) : 3);
    is_stopping = true;

    long requests = 0;
    for (int i = 0; i < WORKER_COUNT; i++) {
        pthread_join(workers[i].thread, NULL);
        requests += workers[i].requests;
    }
    printf("search_service: served %ld requests\n", requests);
    return 0;
}
