/* Anonymous memory that the program maps for itself. */
#pragma once

/* Learns where the allocator is. What that maps is counted as it is handed out. */
void mappings_start(void);
