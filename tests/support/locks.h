/* Runs perfspy on workloads with locks, and reads its JSON and their truth. Everything lasts until the test ends. */
#pragma once

#include <jansson.h>
#include <signal.h>
#include <string.h>

#include "support/cli.h"
#include "support/python.h"

/* Enough for locks that never change hands. */
#define BRIEFLY "--rate", "500", "--duration", "150ms"

/* Each returns once all of its threads are asleep. */
struct workload start_kinds(void);
struct workload start_deadlock(int diners);

/* perfspy_command(COMMAND, WORKLOAD, OPTIONS...) is the command line that attaches with the test's backend. */
#define perfspy_command(command, workload, ...) perfspy_command_with(command, workload, RECORD_OPTIONS(__VA_ARGS__))
const char *const *perfspy_command_with(const char *command, const struct workload *workload,
                                        const char *const *options);

/* The first `dump --json` of a Python workload in which each thread but the main one waits for something. That may be
 * the GIL only if the main thread has it and waits too. */
const json_t *dump_when_blocked(const struct workload *workload);

const json_t *parse(const char *text);
const char *show(const json_t *value);

/* These fail the test if there is no such thing. */
double number_at(const json_t *object, const char *key);
const char *string_at(const json_t *object, const char *key);
const json_t *array_at(const json_t *object, const char *key);
const json_t *entry_named(const json_t *object, const char *key, const char *name);

/* An array of strings, with ";" between them. */
const char *joined_at(const json_t *object, const char *key);

/* for (ITEMS(item, array)) visits each item. */
#define ITEMS(item, array) \
    const json_t *item = json_array_get(array, 0); \
    (item); \
    (item) = item_after(array, item)
const json_t *item_after(const json_t *array, const json_t *item);

/* A hold as the workload timed it, in milliseconds on CLOCK_MONOTONIC. */
struct true_hold {
    char function[32];
    double start_ms, shortest_ms, longest_ms;
};

typedef ARRAY(struct true_hold) true_hold_list;

/* Finishes the workload first, if need be. */
true_hold_list true_holds(struct workload *workload);

double now_ms(void);

/* What `perfspy locks --json` found, beside the truth. */
struct listing {
    const json_t *result, *holds;
    true_hold_list truth;
    double from_ms, to_ms; /* It was looking for at least this long. */
    double stolen_ms;      /* For how long the host of a virtual machine took CPUs away meanwhile. */
};

/* list_holds(WORKLOAD, SECONDS, OPTIONS...) finishes the workload too. */
#define list_holds(workload, seconds, ...) list_holds_with(workload, seconds, RECORD_OPTIONS(__VA_ARGS__))
struct listing list_holds_with(struct workload *workload, double seconds, const char *const *options);

/* Whether `listed` is at least that share of `count` true holds, and not 0. Nothing can look at a lock while the host
 * has taken the CPU away, so a hold is forgiven for each 10 ms of that. */
bool listing_has_enough(const struct listing *listing, int listed, int count, double share);

/* Whether it began and ended while perfspy was looking. */
bool listing_covers(const struct listing *listing, const struct true_hold *hold);

/* The listed hold, or the true one, that overlaps the other most. NULL if none does. */
const json_t *listing_find(const struct listing *listing, const struct true_hold *hold);
const struct true_hold *listing_truth_of(const struct listing *listing, const json_t *hold);

/* How long a listed hold kept that thread waiting, or 0. */
double waited_ms(const json_t *hold, const char *thread);
