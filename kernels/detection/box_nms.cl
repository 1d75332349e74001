// box_nms_limit. The rows of one image are a run. A run of n rows from row r owns n slots for each
// class, from slot r * classes on, so that slots are in the order of the output.
#include "kernels/abi/box_nms.h"
#include "kernels/detection/greedy_nms.h"

// The sum of `own` over the earlier items. Afterwards space[GROUP - 1] is the sum over all.
static int group_sum_before(int own, local int *space)
{
    int sum = own;
    space[ITEM] = sum;
    SYNC();
    for (int gap = 1; gap < GROUP; gap *= 2) {
        sum += ITEM >= gap ? space[ITEM - gap] : 0;
        SYNC();
        space[ITEM] = sum;
        SYNC();
    }
    return sum - own;
}

static bool starts_run(global const int *batch_index, int row)
{
    return row == 0 || batch_index[row] != batch_index[row - 1];
}

// Run i is the rows from starts[i] to starts[i + 1]. Rows past the true count get the run -1.
GROUP_KERNEL void find_runs(global const int *batch_index, global const uint *row_count,
                            global int *images, global int *run_of_row, global int *starts,
                            global int *run_count, struct score_grid grid)
{
    local int space[GROUP];
    int rows = grid.rows_vary ? min(*row_count, (uint)grid.rows) : grid.rows;
    // Shared memory may change between two reads, so everything else works from this copy.
    FOR_SHARED (row, grid.rows) {
        images[row] = batch_index[row];
        run_of_row[row] = -1;
    }
    SYNC();
    int share = (rows + GROUP - 1) / GROUP;
    int first = ITEM * share;
    int end = min(first + share, rows);
    int own = 0;
    for (int row = first; row < end; row++)
        own += starts_run(images, row);
    int runs = group_sum_before(own, space);
    for (int row = first; row < end; row++) {
        if (starts_run(images, row))
            starts[runs++] = row;
        run_of_row[row] = runs - 1;
    }
    if (ITEM == GROUP - 1) {
        starts[runs] = rows;
        *run_count = runs;
    }
}

// `parts` groups for each class share the runs, whose number only the device knows.
GROUP_KERNEL void suppress_classes(global const void *scores, global const void *boxes,
                                   global const int *starts, global const int *run_count,
                                   global ulong *pending, global ulong *kept,
                                   struct score_grid grid, struct greedy job, int parts)
{
    local ulong space[REDUCE_SPACE];
    int runs = *run_count;
    for (int run = get_global_id(1); run < runs; run += parts) {
        int start = starts[run];
        int rows = starts[run + 1] - start;
        int position = start * grid.columns + grid.first_class + GROUP_INDEX;
        int slot = start * grid.classes + GROUP_INDEX * rows;
        struct greedy_list list = {position, 4 * position, rows, min(rows, grid.capacity)};
        if (job.first_pick == 0) {
            FOR_SHARED (i, rows - list.capacity)
                kept[slot + list.capacity + i] = 0;
        }
        greedy_nms(scores, boxes, pending + slot, kept + slot, list, job, space);
    }
}

// Marks the slots that reach the output, and counts them for each chunk of CHUNK slots.
GROUP_KERNEL void limit_detections(global const ulong *kept, global const int *run_of_row,
                                   global const int *starts, global uchar *chosen,
                                   global int *chunk_counts, struct score_grid grid,
                                   struct contest contest)
{
    local int space[GROUP];
    int first = GROUP_INDEX * CHUNK;
    int own = 0;
    FOR_SHARED (i, min(grid.rows * grid.classes - first, CHUNK)) {
        int slot = first + i;
        int run = run_of_row[slot / grid.classes];
        bool taken = run >= 0 && kept[slot];
        if (taken && contest.limit >= 0) {
            int base = starts[run] * grid.classes;
            struct contest own_contest = contest;
            int rows = own_contest.capacity = starts[run + 1] - starts[run];
            taken = contest_rank(kept + base, (slot - base) / rows, (slot - base) % rows,
                                 own_contest) < contest.limit;
        }
        chosen[slot] = taken;
        own += taken;
    }
    int before = group_sum_before(own, space);
    if (ITEM == GROUP - 1)
        chunk_counts[GROUP_INDEX] = before + own;
}

// Turns the counts into each chunk's first output row.
GROUP_KERNEL void place_chunks(global int *chunk_counts, global uint *row_count, int chunks)
{
    local int space[GROUP];
    int share = (chunks + GROUP - 1) / GROUP;
    int first = ITEM * share;
    int end = min(first + share, chunks);
    int own = 0;
    for (int chunk = first; chunk < end; chunk++)
        own += chunk_counts[chunk];
    int row = group_sum_before(own, space);
    for (int chunk = first; chunk < end; chunk++) {
        int count = chunk_counts[chunk];
        chunk_counts[chunk] = row;
        row += count;
    }
    if (ITEM == GROUP - 1)
        *row_count = row;
}

// Each slot also clears the output row of its own number, if that is past the count.
GROUP_KERNEL void gather_detections(global const void *boxes, global const int *images,
                                    global const ulong *kept, global const uchar *chosen,
                                    global const int *run_of_row, global const int *starts,
                                    global const int *chunk_rows, global const uint *row_count,
                                    global void *out_scores, global void *out_boxes,
                                    global int *out_classes, global int *out_batch_index,
                                    struct score_grid grid, struct encoding score_encoding,
                                    int box_storage, int nnapi)
{
    local int space[GROUP];
    int first = GROUP_INDEX * CHUNK + ITEM * (CHUNK / GROUP);
    int end = min(first + CHUNK / GROUP, grid.rows * grid.classes);
    int own = 0;
    for (int slot = first; slot < end; slot++)
        own += chosen[slot];
    int row = chunk_rows[GROUP_INDEX] + group_sum_before(own, space);
    int total = *row_count;
    for (int slot = first; slot < end; slot++) {
        if (slot >= total) {
            store_bits(out_scores, slot, score_encoding.storage, 0);
            for (int i = 0; i < 4; i++)
                store_bits(out_boxes, 4 * slot + i, box_storage, 0);
            out_classes[slot] = 0;
            out_batch_index[slot] = 0;
        }
        if (!chosen[slot])
            continue;
        int run = run_of_row[slot / grid.classes];
        int start = starts[run];
        int column = grid.first_class + (slot - start * grid.classes) / (starts[run + 1] - start);
        int source = (start + entry_index(kept[slot])) * grid.columns + column;
        store_real(out_scores, row, score_encoding, entry_score(kept[slot]), nnapi);
        for (int i = 0; i < 4; i++)
            store_bits(out_boxes, 4 * row + i, box_storage,
                       load_bits(boxes, 4 * source + i, box_storage));
        out_classes[row] = column;
        out_batch_index[row] = images[start];
        row++;
    }
}
