// The arguments of box_nms_limit.
#pragma once

struct score_grid {
    int rows, columns;
    int first_class, classes;
    int rows_vary;
    int capacity; // the most that one class of an image can keep
};
