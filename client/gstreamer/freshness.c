#include "client/gstreamer/freshness.h"

bool frame_is_stale(struct freshness *freshness, GstClockTime captured, GstClockTime now,
                    GstClockTimeDiff max_lateness)
{
    const GstClockTimeDiff age = GST_CLOCK_DIFF(captured, now);
    // A backlog is dropped at once, so a long spell means that the source's own delay has grown.
    const bool has_shifted = freshness->is_dropping && now > freshness->dropping_since + GST_SECOND;
    if (!freshness->has_least_age || age < freshness->least_age || has_shifted)
        freshness->least_age = age;
    freshness->has_least_age = true;
    if (!freshness->is_dropping)
        freshness->dropping_since = now;
    freshness->is_dropping = age - freshness->least_age > max_lateness;
    return freshness->is_dropping;
}
