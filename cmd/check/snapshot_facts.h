/* Describes how a snapshot was measured, in words that do not depend on the checkout. */
#pragma once

#include "cmd/session/recording_settings.h"
#include "profile/snapshot/snapshot.h"

/* Sets the facts, the mode and the lock role. */
void snapshot_facts_set(struct snapshot *snapshot, const struct recording_settings *settings, char *const *command);
