/* Generates code again and again at one address, and tells of each in a jitdump file in its working folder.
 * Truth: main > first_code > first_leaf and main > second_code > second_leaf, by turns. With "late", it generates only
 * the first, and writes the file as it exits. */
#include "../workload.h"

#include "../machine.h"

#include <stdint.h>
#include <sys/mman.h>

typedef void stub(void (*callee)(void));

FRAME static void first_leaf(void)
{
    SPIN(1000000);
}

FRAME static void second_leaf(void)
{
    SPIN(1000000);
}

static FILE *open_dump(void)
{
    char path[32];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    FILE *dump = fopen(path, "w+e");
    uint32_t header[10] = {0x4a695444, 1, sizeof header, 0, 0, (uint32_t)getpid()};
    MUST(dump && fwrite(header, sizeof header, 1, dump) == 1);
    MUST(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) != MAP_FAILED);
    return dump;
}

static void announce(FILE *dump, const char *code, const char *name)
{
    struct {
        uint32_t type, size;
        uint64_t ts_ns;
        uint32_t pid, tid;
        uint64_t mapping, start, code_size, index;
        char name[16], code[24];
    } record = {0, sizeof record, (uint64_t)(now_s() * 1e9), .start = (uintptr_t)code, .code_size = sizeof record.code};
    snprintf(record.name, sizeof record.name, "%s", name);
    MUST(fwrite(&record, sizeof record, 1, dump) == 1);
}

int main(int argc, char **argv)
{
    bool is_late = has_argument(argc, argv, "late");
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(code != MAP_FAILED);
    PLACE_CODE(code, CODE_WITH_FRAME);
    FILE *dump = open_dump();
    double end_s = ready(argc, argv);
    for (int round = 0; is_before(end_s); round++) {
        bool is_first = is_late || round % 2;
        if (!is_late || !round)
            announce(dump, code, is_first ? "first_code" : "second_code");
        MUST(is_late || fflush(dump) == 0);
        ((stub *)code)(is_first ? first_leaf : second_leaf);
    }
    return fclose(dump) != 0;
}
