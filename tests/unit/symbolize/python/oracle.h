/* Runs fixtures/oracle.py, which stays alive and says what is true of its own objects. */
#pragma once

#include "base/array.h"
#include "support/python.h"
#include "symbolize/runtimes/python/interpreter.h"

enum {
    ROW_MAX_FIELDS = 6
};

struct row {
    const char *fields[ROW_MAX_FIELDS];
};

/* It lasts until the test ends. */
struct oracle {
    pid_t pid;
    const char *binary; /* The one that defines the interpreter. */
    const char *version;
    uint64_t runtime_address, thread_state, thread_id, modules;
    struct python_interpreter interpreter; /* As python_recognise finds it. */
    ARRAY(struct row) rows;
};

/* `topic` is the function of the script that prints the rows. */
struct oracle oracle_start(const struct python *python, const char *topic);

uint64_t row_number(const struct row *row, size_t field);

struct elf_file *open_binary(const char *path);
enum python_support recognise_path(const char *path, struct python_interpreter *interpreter);
