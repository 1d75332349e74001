// The arguments of detection_postprocess.
#pragma once

#include "kernels/abi/encoding.h"

struct detector {
    struct encoding box_encodings, scores, anchors;
    int images, anchor_count, encoding_size;
    int columns, classes; // the classes are the last columns of the scores
    int regular;
    int lists, capacity; // that NMS keeps for each image
    int max_detections, classes_per_detection;
    float box_scale[4];
};
