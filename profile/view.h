/* A profile as the user asked to see it: a tree of labelled calls, from which every output is drawn. */
#pragma once

#include "profile/profile.h"

struct view_options {
    bool by_process; /* A root frame for each process. */
    bool by_thread;  /* A root frame for each thread. */
    bool by_line;    /* Native frames are split by line. */
    bool reverse;    /* Leaves become roots. */
};
