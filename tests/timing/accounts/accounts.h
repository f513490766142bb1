/* Claims about how a recording's samples, and those that it lost, add up. */
#pragma once

#include "support/recording.h"

/* Returns once perfspy has stopped. SIGCONT lets it go on. */
void pause_perfspy(const struct recording *recording);

/* Both in seconds. */
double sampled_s(const struct folded *profile, const char *pattern);
double lost_s(const struct folded *profile);

/* Samples plus lost are `total_s`, give or take `error_s`. */
void assert_accounts_for(const struct folded *profile, double total_s, double error_s);

/* The same, to within 2%, for the wall clock of so many threads that outlive the recording. */
void assert_accounts_for_threads(const struct folded *profile, int count);

/* The same, to within 3%, for the CPU time that the kernel charged so many threads. */
void assert_accounts_for_cpu_time(const struct folded *profile, int thread_count);
