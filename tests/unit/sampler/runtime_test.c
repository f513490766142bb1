/* What is known of an interpreter's binary is kept for the whole recording, which may last for weeks. */
#include <criterion/criterion.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "sampler/event.h"
#include "support/python.h"

/* Looks for a runtime in a new copy of the file, as a program that unpacks its interpreter at each start has. */
static struct runtime_instance find_in_copy(struct runtime_binaries *binaries, const char *path)
{
    AUTO_CLOSE int original = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int copy = memfd_create("copy", MFD_CLOEXEC);
    struct stat status;
    cr_assert(fstat(original, &status) == 0);
    cr_assert(sendfile(copy, original, NULL, (size_t)status.st_size) == status.st_size);
    return runtime_find(binaries, &(struct mapped_code){.end = (uint64_t)status.st_size, .path = "copy", .fd = copy});
}

Test(runtime, keeps_one_entry_for_all_copies_of_an_interpreter)
{
    CLEANUP(runtime_binaries_deinit) struct runtime_binaries binaries = {0};
    struct runtime_instance first = find_in_copy(&binaries, SYSTEM_PYTHON);
    if (!first.binary)
        cr_skip_test("the interpreter of " SYSTEM_PYTHON " is in a library");
    cr_assert_eq(find_in_copy(&binaries, SYSTEM_PYTHON).binary, first.binary);
    cr_assert_eq(binaries.found.count, 1);
}
