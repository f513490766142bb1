/* Allocates in every way that the heap library stands in front of. The blocks are so large that each is sampled, and no
 * page of them is touched. It does its work once, whatever the run time.
 * Truth: each by_* function leaves 256 MiB live. `scratch` takes 2 GiB at the peak, and frees it. */
#include "../workload.h"

#include <cstdint>
#include <new>
#include <sys/mman.h>
#include <vector>

static const size_t SIZE = 256 << 20;
static void *volatile sink;

/* Allocates three blocks, and frees two. */
#define WAY(name, allocate, release) \
    extern "C" FRAME void name() \
    { \
        for (int i = 0; i < 3; i++) { \
            void *block = sink = (allocate); \
            MUST(block); \
            if (i > 0) \
                (release); \
        } \
    }

#define MAP(size) mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)

INLINED void *aligned_block()
{
    void *block;
    return posix_memalign(&block, 64, SIZE) == 0 ? block : nullptr;
}

WAY(by_malloc, malloc(SIZE), free(block))
WAY(by_calloc, calloc(SIZE / 8, 8), free(block))
WAY(by_realloc, realloc(sink = malloc(100), SIZE), free(block))
WAY(by_aligned_alloc, aligned_alloc(4096, SIZE), free(block))
WAY(by_posix_memalign, aligned_block(), free(block))
WAY(by_new, operator new(SIZE), operator delete(block))
WAY(by_new_array, operator new[](SIZE, std::nothrow), operator delete[](block))
WAY(by_aligned_new, operator new(SIZE, std::align_val_t(128)), operator delete(block, std::align_val_t(128)))
WAY(by_mmap, MAP(SIZE), munmap(block, SIZE))
WAY(by_mremap, mremap(MAP(SIZE / 2), SIZE / 2, SIZE, MREMAP_MAYMOVE), munmap(block, SIZE))

extern "C" FRAME void by_trimmed_mmap()
{
    char *start = static_cast<char *>(MAP(4 * SIZE));
    MUST(munmap(start + SIZE, SIZE) == 0 && munmap(start, SIZE) == 0 && munmap(start + 3 * SIZE, SIZE) == 0);
}

extern "C" FRAME void by_failed_realloc()
{
    volatile size_t too_much = SIZE_MAX / 4;
    void *block = sink = malloc(SIZE);
    MUST(!realloc(block, too_much));
    try {
        sink = operator new(too_much);
        MUST(false);
    } catch (const std::bad_alloc &) {
        sink = nullptr;
    }
}

/* Its destructor frees it as the program exits, which must not hide it. */
static std::vector<char> global;

extern "C" FRAME void by_global()
{
    global.reserve(SIZE);
    NO_TAIL_CALL();
}

extern "C" FRAME void *by_thread(void *)
{
    sink = malloc(SIZE);
    return nullptr;
}

extern "C" FRAME void reserves()
{
    sink = mmap(nullptr, SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

extern "C" FRAME void scratch()
{
    void *block = sink = malloc(8 * SIZE);
    free(block);
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    ready(argc, argv);
    for (auto way : {by_malloc, by_calloc, by_realloc, by_aligned_alloc, by_posix_memalign, by_new, by_new_array,
                     by_aligned_new, by_mmap, by_mremap, by_trimmed_mmap, by_failed_realloc, by_global, reserves})
        way();
    pthread_join(start_thread(by_thread, nullptr), nullptr);
    scratch();
    printf("bytes_each=%zu\n", SIZE);
}
