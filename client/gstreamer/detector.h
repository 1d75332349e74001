// The element's tie to the daemon: a pipeline for the stream's frames, and the memory they go in.
#pragma once

#include <armcld.h>
#include <gst/video/video.h>

#define DETECTOR_FORMATS                                                                           \
    "{ NV12, NV21, I420, YV12, YUY2, UYVY, RGB, BGR, RGBx, RGBA, BGRx, BGRA, xRGB, ARGB, xBGR, "   \
    "ABGR, GRAY8 }"

struct settings {
    char *model, *classifier, *classify, *detector, *labels, *socket;
    armcld_priority priority;
    double threshold, classifier_mean, classifier_std;
    unsigned max_classified, max_lateness_ms;
    gboolean draw;
};

struct detector;

// On failure these leave their message in armcld_last_error().
armcld_error detector_open(const struct settings *settings, const char *name,
                           struct detector **result);
void detector_free(struct detector *detector);

// Gives ARMCLD_ERROR_CANCELLED once the pad flushes. The run lasts until the next call.
armcld_error detector_run(struct detector *detector, const GstVideoInfo *info, GstBuffer *buffer,
                          GstPad *pad, const armcld_run **run);
