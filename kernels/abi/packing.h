// How weights lie before and after they are packed.
#pragma once

struct packing {
    int depth, columns, padded_depth, padded_columns;
    int depth_stride, column_stride, batch_stride;
    int panel, run;
    int flip;
    int weights_offset, table_offset; // in bytes
};
