/* Each parser behind one interface, for libFuzzer and for the test that replays what it found. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/error.h"
#include "profile/profile.h"

typedef ARRAY(uint8_t) fuzz_bytes;
typedef ARRAY(fuzz_bytes) fuzz_seeds;

struct fuzz_target {
    const char *name;

    /* Returns whether the input was understood. Aborts if what came of it breaks a promise. */
    bool (*run)(const uint8_t *data, size_t size);

    /* Appends inputs that are understood, for the fuzzer to start from. */
    void (*make_seeds)(fuzz_seeds *seeds);
};

extern const struct fuzz_target imports_target, snapshot_target, config_target, lock_path_target, python_memory_target,
    python_heap_target, span_buffer_target, heap_records_target, binary_target, go_table_target;

#define FUZZ_GO_PROGRAM "/usr/bin/gofmt"

/* NULL if there is none. */
const struct fuzz_target *fuzz_target_find(const char *name);

#define FUZZ_REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
__attribute__((noreturn)) void fuzz_fail(const char *condition, const char *file, int line);

/* Frees the error, which must say something. Returns whether there was none. */
bool fuzz_succeeded(struct error *error);

void fuzz_append(fuzz_bytes *bytes, const void *more, size_t size);
void fuzz_add_seed(fuzz_seeds *seeds, const void *data, size_t size);
void fuzz_add_text(fuzz_seeds *seeds, const char *text);
void fuzz_add_file(fuzz_seeds *seeds, const char *path);
void fuzz_seeds_deinit(fuzz_seeds *seeds);

/* A file in memory. All zeros is none. */
struct fuzz_file {
    int fd;
    char path[32];
};

struct fuzz_file fuzz_file_new(const void *data, size_t size);
void fuzz_file_close(struct fuzz_file *file);

/* Adds up the profile, finds the causes of its waits, and writes it in one of the formats. */
void fuzz_use_profile(const struct profile *profile, size_t choice);
