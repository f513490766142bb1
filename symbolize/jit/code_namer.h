/* Code namers turn an address and a time into a name, for code that no symbol table covers. Each reads one source that
 * the process itself provides, such as a perf map. To add one, write a `code_namer_kind` and list it in code_namer.c.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Where a process keeps its files, and whose they must be. */
struct process_files {
    int root_fd;     /* Its root directory. A namer that needs it later duplicates it. */
    pid_t inner_pid; /* Its id in its own PID namespace. */
    uid_t owner;     /* A file is trusted only if this user or root owns it. */
};

/* It has one of the two ways to open. */
struct code_namer_kind {
    /* Never fails: the source need not exist yet. */
    void *(*open)(const struct process_files *files);
    /* NULL unless this file, which the process has mapped, is the source. If it is, takes the descriptor. */
    void *(*open_mapped)(int *fd, const char *path);
    void (*close)(void *namer);
    /* Reads what the source has gained, and says whether the source has been found. Cheap when nothing has changed. */
    bool (*refresh)(void *namer);
    /* As code_namers_find(). */
    const char *(*find)(void *namer, uint64_t runtime_address, uint64_t ts_ns);
    bool has_times; /* So it can be asked long after the sample. */
};

enum {
    CODE_NAMER_COUNT = 2
};

/* One process's namer of each kind. All zeros is a set that names nothing. */
struct code_namers {
    struct code_namer {
        void *state;
        bool is_found;
    } members[CODE_NAMER_COUNT];
    bool is_open;    /* code_namers_open() has been called. */
    bool has_source; /* The source of at least one has been found. */
};

/* Makes each namer that has not found its source look for it among `files`, from the next refresh on. */
void code_namers_open(struct code_namers *namers, const struct process_files *files);

/* Returns whether the mapped file is a namer's source. If so, it takes the descriptor. */
bool code_namers_offer(struct code_namers *namers, int *fd, const char *path);

void code_namers_deinit(struct code_namers *namers);
void code_namers_refresh(struct code_namers *namers);

/* Whether a source has been found that tells when its code was made. */
bool code_namers_have_times(const struct code_namers *namers);

/* What the compiler called the code that was at the address at that time, or NULL. It lasts until the namers are
 * closed. */
const char *code_namers_find(const struct code_namers *namers, uint64_t runtime_address, uint64_t ts_ns);
