/* Asks the scheduler to run the calling thread as soon as its timers fire. On busy CPUs an ordinary thread runs mostly
 * when the target blocks, which is not a fair moment to sample it. */
#pragma once

/* Does what our privileges and the kernel allow. */
void request_prompt_wakeups(void);
