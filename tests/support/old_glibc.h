/* glibc 2.17, as in CentOS 7, whose locks and condition variables differ from today's. */
#pragma once

/* The same command, for a copy of its program that uses that glibc. It must need nothing newer. Skips the test
 * unless $PERFSPY_OLD_GLIBC names a root with lib64/ld-2.17.so in it. */
const char *const *old_glibc_command(const char *const *argv);

/* That root, for a compiler's --sysroot. */
const char *old_glibc_root(void);
