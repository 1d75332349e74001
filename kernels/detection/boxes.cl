// compute_all_anchors and bbox_transform: one work item for each box.
#include "kernels/abi/boxes.h"
#include "kernels/detection/elements.h"
#include "kernels/detection/geometry.h"

kernel void compute_all_anchors(global const void *anchors, global void *all_anchors,
                                struct encoding encoding, int rows, int anchor_count, int width,
                                float stride_y, float stride_x)
{
    int row = get_global_id(0);
    if (row >= rows)
        return;
    float4 anchor = load_real4(anchors, row % anchor_count * 4, 1, encoding);
    anchor = shift_anchor(anchor, row / anchor_count, width, stride_y, stride_x);
    store_box(all_anchors, row, encoding, anchor, false);
}

kernel void bbox_transform(global const void *boxes, global const void *deltas,
                           global const int *batch_index, global const void *image_info,
                           global void *output, struct transform job)
{
    int index = get_global_id(0);
    if (index >= job.count)
        return;
    int row = index / job.classes;
    float4 delta = load_real4(deltas, 4 * index, 1, job.deltas);
    delta = (float4)(exact_divide(delta.x, job.weights[0]), exact_divide(delta.y, job.weights[1]),
                     exact_divide(delta.z, job.weights[2]), exact_divide(delta.w, job.weights[3]));
    float4 box = decode_box(load_real4(boxes, 4 * row, 1, job.boxes), delta, one_of(job.nnapi),
                            job.limit, job.shrink);
    if (job.images >= 0) {
        int image = batch_index[row];
        if (image >= 0 && image < job.images) {
            float2 size = (float2)(load_real(image_info, 2 * image + 1, job.image_info),
                                   load_real(image_info, 2 * image, job.image_info));
            box = clip_box(box, size, job.nnapi);
        } else {
            box = 0;
        }
    }
    store_box(output, index, job.output, box, job.nnapi);
}
