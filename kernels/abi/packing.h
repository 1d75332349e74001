// How weights lie before and after they are packed.
#pragma once

struct packing {
    int depth, columns, padded_depth, padded_columns;
    int depth_stride, column_stride, batch_stride;
    int panel, run;
    int tap_depth, padded_tap_depth; // the depth is padded tap by tap
    int flip, is_unsigned;
    int weights_offset, table_offset; // in bytes
};
