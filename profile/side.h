/* The two profiles or snapshots of a comparison. */
#pragma once

enum side {
    SIDE_OLD,
    SIDE_NEW,
    SIDE_COUNT
};
