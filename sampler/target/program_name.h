/* Tells whether a process runs the same program as one that has exited, though a new version may be in a new folder. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* File names without their folders and versions: "python" and "app.py". */
struct program_name {
    char binary[64];
    char script[64]; /* The script or module it runs; empty if none, or if a title overwrote it. */
};

/* False if the process has gone. */
bool program_name_read(pid_t pid, struct program_name *name);

bool program_name_is_same(const struct program_name *a, const struct program_name *b);

/* A tool that shows or edits files, or runs another command: its arguments name a program that it is not. */
bool program_name_is_bystander(const struct program_name *name);

/* A shell that was given its commands with -c. It says nothing about which program they run. */
bool program_name_is_shell_line(const struct program_name *name);
