/* A process that exists only as a list of lines of its memory. The linker sends process_vm_readv() here. */
#pragma once

#include <sys/types.h>

#include "fuzz/targets/target.h"

#define FAKE_PID INT32_MAX

struct memory_line {
    uint64_t address;
    uint8_t bytes[64];
};

/* FAKE_PID has these lines, with zeros in the rest of their pages. They must last until the next call. */
void fake_memory_set(const uint8_t *lines, size_t size);

/* Until this is called with NULL, FAKE_PID is that process, and the lines that are read of it are appended. */
void fake_memory_record(pid_t pid, fuzz_bytes *lines);

struct memory_damage {
    uint32_t seed;
    uint16_t one_in; /* 0 for none. */
};

/* From now on, one in so many of the words that are read of any real process is wrong. */
void fake_memory_damage(struct memory_damage wanted);
