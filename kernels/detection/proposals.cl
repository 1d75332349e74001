// generate_proposals: decode and sort tiles of candidates, merge the tiles, run NMS and gather what
// it kept. Dimension 1 is the image.
#include "kernels/detection/elements.h"
#include "kernels/detection/geometry.h"
#include "kernels/detection/group.h"
#include "kernels/detection/ranked_nms.h"
#include "kernels/detection/ranking.h"
#if MATRIX
#include "kernels/detection/matrix_nms.h"
#else
#include "kernels/detection/batch_nms.h"
#endif

static int score_position(struct candidates job, int image, int candidate)
{
    return image * job.count + candidate / job.anchor_count * job.cell_stride +
           candidate % job.anchor_count * job.channel_stride;
}

static bool passes_size_test(float4 box, float2 image, float min_side, bool nnapi)
{
    float2 sides = box_sides(box, one_of(nnapi));
    float2 centre = box.lo + 0.5F * sides;
    float side = fmin(sides.x, sides.y);
    return (nnapi ? side > min_side : side >= min_side) && centre.x < image.x && centre.y < image.y;
}

#if GROUP == SORT_TILE
// With an item for each entry, merging by binary search takes a third of the steps of a network.
static void sort_descending(local ulong *entries, int size)
{
    for (int run = 1; run < size; run *= 2) {
        int item = ITEM & (size - 1), larger = 0;
        ulong entry = entries[item];
        local const ulong *other = entries + ((item ^ run) & -run);
        for (int step = run / 2; step > 0; step /= 2)
            larger += other[larger + step - 1] > entry ? step : 0;
        larger += other[larger] > entry;
        SYNC();
        if (ITEM < size)
            entries[(item & ~run) + larger] = entry;
        SYNC();
    }
}
#else
static void sort_descending(local ulong *entries, int size)
{
    for (int span = 2; span <= size; span *= 2) {
        for (int gap = span / 2; gap > 0; gap /= 2) {
            FOR_SHARED (pair, size / 2) {
                int first = 2 * pair - (pair & (gap - 1));
                int second = first ^ (2 * gap == span ? span - 1 : gap);
                ulong a = entries[first];
                ulong b = entries[second];
                entries[first] = max(a, b);
                entries[second] = min(a, b);
            }
            SYNC();
        }
    }
}
#endif

// A box that NMS must not keep is stored as NaN. Under nnapi a small one still takes up its rank.
GROUP_KERNEL void decode_and_sort(global const void *scores, global const void *deltas,
                                  global const void *anchors, global const void *image_info,
                                  global float4 *boxes, global ulong *sorted, struct candidates job,
                                  struct runs runs, int tile_size)
{
    local ulong tile[SORT_TILE];
    int image = get_global_id(1);
    int first = GROUP_INDEX * SORT_TILE;
    int count = min(job.count - first, SORT_TILE);
    float2 size = (float2)(load_real(image_info, 2 * image + 1, job.image_info),
                           load_real(image_info, 2 * image, job.image_info));

    FOR_SHARED (i, tile_size) {
        ulong entry = make_entry(0, first + i); // the padding ranks last
        if (i < count) {
            int candidate = first + i;
            int cell = candidate / job.anchor_count;
            int anchor = candidate % job.anchor_count;
            int position = 4 * (image * job.count + anchor * job.channel_stride) +
                           cell * job.delta_cell_stride;
            uint key =
                score_key(load_real(scores, score_position(job, image, candidate), job.scores));
            float4 delta = load_real4(deltas, position, job.channel_stride, job.deltas);
            float4 box = load_real4(anchors, 4 * anchor, 1, job.anchors);
            box = shift_anchor(box, cell, job.width, job.stride_y, job.stride_x);
            box = decode_box(box, delta, one_of(job.nnapi), job.limit, job.shrink);
            box = clip_box(box, size, job.nnapi);
            bool passes = passes_size_test(box, size, job.min_side, job.nnapi);
            if (box_is_nan(box) || !(passes || job.nnapi))
                key = 0;
            boxes[image * job.count + candidate] = key && passes ? box : (float4)NAN;
            entry = make_entry(key, candidate);
        }
        tile[i] = entry;
    }
    SYNC();
    sort_descending(tile, tile_size);
    FOR_SHARED (i, min(count, runs.length))
        sorted[image * runs.total + GROUP_INDEX * runs.length + i] = tile[i];
}

static int count_larger(global const ulong *run, int length, ulong entry)
{
    int first = 0;
    for (; length > 1; length -= length / 2)
        first += run[first + length / 2] > entry ? length / 2 : 0;
    return first + (run[first] > entry);
}

// Merges each `ways` runs into one, cut to `to.length`. An entry's place is the number of larger
// ones in all those runs. A group places MERGE_ENTRIES, and its items share the searches for each.
KERNEL_OF(MERGE_GROUP)
void merge_runs(global const ulong *input, global ulong *output, struct runs from, struct runs to,
                int ways)
{
    local int places[MERGE_ENTRIES];
    int image = get_global_id(1);
    int first = (int)(get_global_id(0) / MERGE_GROUP) * MERGE_ENTRIES;
    int count = min(from.total - first, MERGE_ENTRIES);
    int runs = (from.total - 1) / from.length + 1;
    input += image * from.total;

    FOR_SHARED (i, count)
        places[i] = 0;
    SYNC();
    for (int i = ITEM % MERGE_ENTRIES; i < count; i += MERGE_GROUP) {
        ulong entry = input[first + i];
        int own_run = (first + i) / from.length;
        int first_run = own_run / ways * ways;
        int larger = 0;
        for (int run = first_run + ITEM / MERGE_ENTRIES; run < min(first_run + ways, runs);
             run += max(MERGE_GROUP / MERGE_ENTRIES, 1)) {
            int start = run * from.length;
            int length = min(from.length, from.total - start);
            larger +=
                run == own_run ? first + i - start : count_larger(input + start, length, entry);
        }
        ADD_TO(&places[i], larger);
    }
    SYNC();
    FOR_SHARED (i, count) {
        int merged = (first + i) / from.length / ways;
        if (places[i] < to.length)
            output[image * to.total + merged * to.length + places[i]] = input[first + i];
    }
}

// One item for each place in an image's list. Unused places become the zero rows at the end.
kernel void gather_proposals(global const void *scores, global const float4 *kept_boxes,
                             global const int *kept_candidates, global const int *kept_counts,
                             global void *out_scores, global void *out_boxes,
                             global int *out_batch_index, global uint *row_count,
                             struct candidates job, struct encoding box_encoding, int images,
                             int capacity)
{
    int place = get_global_id(0);
    int image = get_global_id(1);
    if (place >= capacity || image >= images)
        return;
    int before = 0;
    for (int earlier = 0; earlier < image; earlier++)
        before += kept_counts[earlier];
    int count = kept_counts[image];
    if (place == 0 && image == images - 1)
        *row_count = before + count;

    int slot = image * capacity + place;
    int storage = job.scores.storage;
    if (place < count) {
        int row = before + place;
        int position = score_position(job, image, kept_candidates[slot]);
        store_bits(out_scores, row, storage, load_bits(scores, position, storage));
        store_box(out_boxes, row, box_encoding, kept_boxes[slot], job.nnapi);
        out_batch_index[row] = image;
    } else {
        int row = images * capacity - 1 - (slot - before - count);
        store_bits(out_scores, row, storage, 0);
        for (int i = 0; i < 4; i++)
            store_bits(out_boxes, 4 * row + i, box_encoding.storage, 0);
        out_batch_index[row] = 0;
    }
}
