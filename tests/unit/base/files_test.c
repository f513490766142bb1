#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "support/scratch.h"

static int open_new_root(void)
{
    cr_assert_eq(mkdir(scratch_path("root"), 0700), 0);
    return file_open(O_PATH | O_DIRECTORY, "%s", scratch_path("root"));
}

Test(files, an_absolute_path_starts_at_the_given_root)
{
    AUTO_CLOSE int root_fd = open_new_root();
    scratch_write("root/name", "inside");
    AUTO_CLOSE int fd = file_open_in_root(root_fd, "/name");
    cr_assert_geq(fd, 0);
    cr_assert_str_eq((const char *)scratch_own(file_read_fd(fd, NULL)), "inside");
}

Test(files, neither_dots_nor_links_lead_out_of_the_root)
{
    AUTO_CLOSE int root_fd = open_new_root();
    cr_assert_eq(symlinkat(scratch_write("outside", "outside"), root_fd, "absolute"), 0);
    cr_assert_eq(symlinkat("../outside", root_fd, "relative"), 0);
    cr_assert_eq(file_open_in_root(root_fd, "../outside"), -1);
    cr_assert_eq(file_open_in_root(root_fd, "/absolute"), -1);
    cr_assert_eq(file_open_in_root(root_fd, "/relative"), -1);
}

Test(files, a_fifo_is_refused_without_waiting_for_a_writer)
{
    AUTO_CLOSE int root_fd = open_new_root();
    cr_assert_eq(mkfifoat(root_fd, "fifo", 0600), 0);
    int fd = file_open_in_root(root_fd, "/fifo"), code = errno;
    cr_assert(fd == -1 && code == EINVAL);
}

Test(files, a_long_file_is_read_whole)
{
    const char *contents = scratch_format("%0100000d", 1);
    size_t size = 0;
    cr_assert_str_eq((const char *)scratch_own(file_read(&size, "%s", scratch_write("long", contents))), contents);
    cr_assert_eq(size, 100000);
}
