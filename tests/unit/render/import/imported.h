/* Imports a file, and keeps what a user would see of it. Everything lasts until the test ends. */
#pragma once

#include <criterion/criterion.h>
#include <stdio.h>

#include "profile/profile.h"

struct imported {
    const char *error;  /* NULL if it was read. Otherwise the rest is zero. */
    const char *folded; /* What the folded writer makes of it. */
    const char *notes;  /* One on each line. */
    const char *places; /* "NAME MODULE FILE:LINE", a line for each of the first frames. */
    const char *unit;
    double total, ns_per_weight;
    uint32_t rate_hz;
    size_t thread_count;
    struct thread first_thread; /* Its strings are gone. */
    uint64_t first_ns;
};

struct imported try_file(const char *path);
struct imported try_bytes(const void *bytes, size_t size);

/* These fail the test if the input is refused. */
struct imported read_file(const char *path);
struct imported read_text(const char *text);

/* Fails the test unless the text is refused with `cause` in the message. */
void assert_refused(const char *text, const char *cause);

void assert_has(const char *text, const char *part);

/* The profile in that format. */
const char *render_bytes(const struct profile *profile, const char *format_name, size_t *size);

/* A sorted line for each span, flow point and counter value, with all that it holds. */
const char *events_text(const struct profile *profile);

const char *write_bytes(const void *bytes, size_t size);
