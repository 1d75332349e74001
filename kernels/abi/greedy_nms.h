// The arguments of the NMS that picks one box at a time.
#pragma once

#include "kernels/abi/encoding.h"

// The first three have the numbers of NmsMethod on the wire.
enum { METHOD_HARD, METHOD_LINEAR, METHOD_GAUSSIAN, METHOD_HARD_AND_GAUSSIAN };

struct greedy {
    struct encoding scores, boxes;
    int score_stride, box_stride; // between rows
    int method, nnapi, takes_equal_score;
    float one, score_threshold, iou_threshold, sigma, min_score;
    int first_pick, picks; // what this dispatch does
};

// How an image's kept lists, one for each class, compete.
struct contest {
    int classes, capacity; // the lists, and the places in each
    int limit;
    int descending; // scores never rise along a list
};

// class_nms has a list for each class of each image.
struct class_lists {
    int count, classes, rows, capacity;
    int has_score_threshold, has_limit;
};
