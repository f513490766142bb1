/* Decides which slice each point of a flow is drawn from or to. */
#pragma once

#include "render/trace/trace_lanes.h"

#define FLOW_OWN_SLICE UINT32_MAX

struct placed_point {
    uint64_t owner;    /* See lanes_owner(). */
    uint64_t slice_ns; /* When its slice starts. */
    uint32_t host;     /* The index of the placed span that is its slice; or FLOW_OWN_SLICE. */
    uint32_t category; /* The category of the flow's first point. */
    uint64_t global_id;
    bool is_id_shared; /* Another process has a flow of this name and id. */
    const struct flow_point *point;
};

typedef ARRAY(struct placed_point) placed_point_list;

/* The points are sorted by slice. A slice that is made for a point comes after the spans that start at the same time.
 * The caller frees the items. */
placed_point_list flows_place(const struct profile *profile, const placed_span_list *spans);
