// What the element makes of a frame's objects.
#pragma once

#include <armcld.h>
#include <gst/video/video.h>

// Attaches a region of interest for each object, and returns the content of the frame's message.
// `labels` replace the model's own, unless they are NULL.
GstStructure *annotate_buffer(GstBuffer *buffer, const armcld_run *run, char *const *labels);

// Draws the objects of such a message. False if the buffer cannot be written.
bool draw_objects(GstBuffer *buffer, const GstVideoInfo *info, const GstStructure *message);
