/* Turns a backend's reports of resident memory into each process's counter, and into the profile's net growth. */
#pragma once

#include "sampler/event.h"
#include "sampler/options.h"

struct resident_ledger {
    const struct scope *scope;
    struct profile *profile;
    struct map first_bytes, last_bytes; /* By pid. */
};

void resident_ledger_deinit(struct resident_ledger *ledger);

/* These take an EVENT_RESIDENT and an EVENT_EXIT. */
void resident_ledger_add(struct resident_ledger *ledger, const struct event *event);
void resident_ledger_close(struct resident_ledger *ledger, const struct event *event);
