/* Runs perfspy as a user would, and checks what it says. */
#pragma once

#include <criterion/criterion.h>
#include <jansson.h>
#include <string.h>

#include "support/command.h"
#include "support/process.h"
#include "support/scratch.h"

#define SAMPLING "perfspy: sampling "

/* An id that needs no account. */
#define STRANGER "54321"
#define STRANGER_ID 54321
#define AS_STRANGER "setpriv", "--reuid=54321", "--regid=54321", "--clear-groups"
#define UNDER_SUDO "env", "SUDO_UID=54321", "SUDO_GID=54321", "SUDO_USER=stranger"

#define RECORD perfspy_path(), "record"
#define run(...) process_run(ARGV(__VA_ARGS__))
#define assert_contains(text, part) cr_assert(strstr(text, part), "no \"%s\" in:\n%s", part, text)
#define assert_lacks(text, part) cr_assert_not(strstr(text, part), "\"%s\" in:\n%s", part, text)

/* For each suite's .init: moves into the scratch folder, and forgets a sudo that ran the tests. */
void enter_scratch(void);

const char *perfspy_path(void);

/* A copy that any user can run, wherever the build folder is. Skips the test unless we can switch users. */
const char *perfspy_for_stranger(void);

/* Checks the exit status, and that stderr has `message` in it. */
void assert_outcome(struct outcome outcome, int status, const char *message);

/* The pid, as text, of a workload that burns CPU in main. */
const char *start_busy(void);

/* The same for a process that sleeps, with `word` in its command line. */
const char *start_sleeper(const char *word);

/* Returns once sampling has begun. */
struct process start_sampling(const char *const *argv);

/* The names in the scratch folder, hidden ones too, a line each. */
const char *list_scratch(void);

/* Fails unless `text` is one JSON value. The caller releases it. */
json_t *parse_json(const char *text);
