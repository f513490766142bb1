/* A cgroup that the test has to itself. It is emptied and removed when the test ends. */
#pragma once

/* The folder of a cgroup under the test's own, which is made if need be; "" gives the test's own. Skips the test if we
 * may not make one. */
const char *cgroup_folder(const char *name);

/* Its path as /proc/PID/cgroup has it. */
const char *cgroup_proc_path(const char *name);

/* The same command, run in that cgroup. */
const char *const *cgroup_command(const char *name, const char *const *argv);

/* Kills what is in it, and removes it. */
void cgroup_remove(const char *name);

/* What the kernel has charged it. */
double cgroup_cpu_ms(const char *name);
