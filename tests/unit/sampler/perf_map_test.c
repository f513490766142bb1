/* The pipeline can be far behind the backend, and a short-lived process gone before its samples are named. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "sampler/capture/mapped_file.h"
#include "sampler/pipeline/process_image.h"
#include "support/scratch.h"
#include "support/workload.h"

Test(perf_map, is_read_after_its_process_has_gone)
{
    struct workload workload = workload_start("generated");
    pid_t pid = workload.pid;
    struct event *event =
        mapped_file_event(0, pid, pid, &(struct maps_entry){.start = 0x1000, .end = 0x2000, .path = ""});
    mapped_file_open(event);
    const char *path = scratch_format("/tmp/perf-%d.map", pid);
    FILE *file = fopen(path, "we");
    cr_assert(file && fputs("1000 10 compiled\n", file) >= 0 && fclose(file) == 0);
    workload_finish(&workload);

    struct process_image *image = process_image_new(&real_host, pid, STRING_EMPTY);
    process_image_map(image, NULL, &event->mapping, 0);
    process_image_refresh_namers(image, 1);
    remove(path);
    cr_assert_str_eq(code_namers_find(&image->space.namers, 0x1004, 1), "compiled");
    process_image_free(image);
    event_free(event);
}
