/* Declares the structs of options that libbpf's calls take. */
#pragma once

#include <string.h>

/* Set the members afterwards. libbpf refuses options whose padding is not zero, and its own LIBBPF_OPTS copies a
 * compound literal, whose padding holds whatever the compiler left there. */
#define BPF_OPTIONS(type, name) \
    struct type name; \
    memset(&(name), 0, sizeof(name)); \
    (name).sz = sizeof(name)
