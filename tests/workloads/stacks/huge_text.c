/* Puts a copy of its code in the place of the original, as programs do to have it on huge pages: anonymous memory, or
 * with "file" a file in memory, as with hugetlbfs.
 * Truth: main > outer > leaf. */
#include "../workload.h"

#include <stdint.h>
#include <sys/mman.h>

extern char text_start[] __asm__("_init"), etext[];

FRAME static void leaf(double end_s)
{
    BURN_UNTIL(end_s);
}

FRAME static void outer(double end_s)
{
    leaf(end_s);
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    char *start = text_start - (uintptr_t)text_start % 4096;
    size_t size = (size_t)(etext - start + 4095) / 4096 * 4096;
    if (has_argument(argc, argv, "file")) {
        int fd = memfd_create("text", 0);
        MUST(write(fd, start, size) == (ssize_t)size);
        MUST(mmap(start, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, 0) == start);
    } else {
        char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        MUST(copy != MAP_FAILED);
        MUST(mprotect(memcpy(copy, start, size), size, PROT_READ | PROT_EXEC) == 0);
        MUST(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
    }
    outer(ready(argc, argv));
    return 0;
}
