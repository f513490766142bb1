/* Code namers turn an address and a time into frames, for code that no symbol table covers. Each reads one source that
 * the process itself provides, such as a perf map. To add one, write a `code_namer_kind` and list it in code_namer.c.
 */
#pragma once

#include <sys/types.h>

#include "symbolize/names/names.h"

/* Where a process keeps its files, and whose they must be. */
struct process_files {
    int root_fd;     /* Its root directory. A namer that needs it later duplicates it. */
    pid_t inner_pid; /* Its id in its own PID namespace. */
    uid_t owner;     /* A file is trusted only if this user or root owns it. */
};

struct code_namer_kind {
    /* Never fails: the source need not exist yet. */
    void *(*open)(const struct process_files *files);
    void (*close)(void *namer);

    /* Reads what the source has gained, and says whether the source has been found. Cheap when nothing has changed. */
    bool (*refresh)(void *namer);

    /* As code_namers_describe(). */
    size_t (*describe)(void *namer, uint64_t runtime_address, uint64_t ts_ns, struct source_frame *frames);
};

enum {
    CODE_NAMER_COUNT = 1
};

/* One process's namer of each kind. All zeros is a set that names nothing. */
struct code_namers {
    struct code_namer {
        void *state;
        bool is_found;
    } members[CODE_NAMER_COUNT];
    bool is_open;    /* code_namers_open() has been called. */
    bool has_source; /* A refresh has found the source of at least one. */
};

/* Makes each namer that has not found its source look for it among `files`, from the next refresh on. */
void code_namers_open(struct code_namers *namers, const struct process_files *files);
void code_namers_deinit(struct code_namers *namers);
void code_namers_refresh(struct code_namers *namers);

/* The function that was at the address at that time, then those inlined there. Returns how many frames, or 0 if no
 * namer knows. Their strings last until the namers are closed. */
size_t code_namers_describe(const struct code_namers *namers, uint64_t runtime_address, uint64_t ts_ns,
                            struct source_frame frames[NAMES_MAX_INLINE_DEPTH]);
