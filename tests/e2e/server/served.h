/* Runs `perfspy watch --listen` on the workload marked_up, and asks it things with curl. */
#pragma once

#include "support/cli.h"
#include "support/workload.h"

#define TOKEN "s3cret+of/the=test"

struct served {
    struct workload target;
    struct process watch;
    const char *url;               /* Without the last slash. */
    const char *const *curl_words; /* What every request begins with. */
};

struct answer {
    int status;
    const char *head, *body; /* The body is also in the file "body". */
};

/* Returns once it is sampling, and has samples. With `has_token`, requests carry TOKEN. */
struct served serve(const char *address, bool has_token, const char *const *options);

/* The same for another workload. */
struct served serve_target(struct workload target, const char *address, bool has_token, const char *const *options);

/* Interrupts it, and returns its stderr. It must succeed. */
const char *served_finish(struct served *served);

/* ask(&served, PATH, CURL_OPTIONS...) */
#define ask(served, ...) ask_with(served, ARGV(__VA_ARGS__))
struct answer ask_with(const struct served *served, const char *const *path_and_options);

void assert_answer(struct answer answer, int status, const char *part_of_body);

/* A whole number in /status. */
long long served_figure(const struct served *served, const char *key);

/* Runs a script of tests/e2e/browser with the URL and TOKEN. It must succeed. Returns its stdout. */
const char *served_run_script(const struct served *served, const char *script);
