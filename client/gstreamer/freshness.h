// Tells which frames of a live source have waited too long. A source has a delay of its own, so a
// frame's age is compared with the least that has been seen.
#pragma once

#include <gst/gst.h>
#include <stdbool.h>

// A zeroed one has seen no frame.
struct freshness {
    bool has_least_age, is_dropping;
    GstClockTimeDiff least_age;
    GstClockTime dropping_since;
};

// Both are running times.
bool frame_is_stale(struct freshness *freshness, GstClockTime captured, GstClockTime now,
                    GstClockTimeDiff max_lateness);
