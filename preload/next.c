#include "preload/next.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

void *next_functions[NEXT_COUNT];

#define AS_TEXT(name) #name,
static const char *const names[NEXT_COUNT] = {NEXT_FUNCTIONS(AS_TEXT)};

void *next_find(enum next_function function)
{
    static _Atomic bool has_looked;
    static __thread bool is_looking;
    if (has_looked || is_looking)
        return next_functions[function];
    int code = errno;
    is_looking = true;
    for (int i = 0; i < NEXT_COUNT; i++)
        next_functions[i] = dlsym(RTLD_NEXT, names[i]);
    /* The first call takes the message of a failed lookup, and the second frees it. */
    dlerror();
    dlerror();
    is_looking = false;
    has_looked = true;
    errno = code;
    return next_functions[function];
}

void *next_find_for(enum next_function function, const void *caller)
{
    Dl_info theirs, ours;
    /* It is never closed, so what is found stays loaded. */
    void *library = dladdr(caller, &theirs) ? dlopen(theirs.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = library ? dlsym(library, names[function]) : NULL;
    dlerror();
    return found && dladdr(found, &theirs) && dladdr(names, &ours) && theirs.dli_fbase != ours.dli_fbase ? found : NULL;
}

static int find_segment(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    struct code_range *range = context;
    for (const ElfW(Phdr) *header = library->dlpi_phdr; header < library->dlpi_phdr + library->dlpi_phnum; header++) {
        uintptr_t start = library->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_LOAD && range->start - start < header->p_memsz) {
            *range = (struct code_range){start, header->p_memsz};
            return 1;
        }
    }
    return 0;
}

struct code_range code_range_around(const void *address)
{
    struct code_range range = {(uintptr_t)address, 0};
    dl_iterate_phdr(find_segment, &range);
    return range;
}
