// The report on a detector.
#pragma once

#include "client/cli/output.h"

struct detections {
    struct output boxes, classes, scores, count;
};

// False if the outputs are not a detector's.
bool find_detections(const struct findings *findings, struct detections *found);
bool report_objects(const struct findings *findings, const struct detections *found);

// Prints one line, which ends with any remark, and draws the box in the photo.
void report_object(const struct findings *findings, double score, int64_t label, struct box box,
                   const char *remark);
void report_no_object(const struct options *options);
