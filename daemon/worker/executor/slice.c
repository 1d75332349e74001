#include "daemon/worker/executor/slice.h"

#include <math.h>

#include "daemon/base/util.h"

// How far one measurement moves the estimates.
static const double LEARNING_RATE = 0.25;

double slice_least_ns(const struct run *run)
{
    if (run_is_enqueued(run))
        return 0;
    const struct step *step = &run->graph->steps[run->step];
    return (step->unit_ns ?: step->worst_ns) *
           (double)step_piece(step, run->unit, step->unit_ns, 0);
}

static void choose_pieces(struct slice *slice, struct run *run, struct quantum quantum)
{
    for (double spent_ns = 0; !run_is_enqueued(run) && slice->count < MAX_PIECES;) {
        struct step *step = &run->graph->steps[run->step];
        const double unit_ns = fmax(step->unit_ns, step->worst_ns / quantum.stretch);
        // Rather than split a step, leave it whole for the next slice.
        if (spent_ns + unit_ns * (double)(step->units - run->unit) > quantum.ns &&
            spent_ns > quantum.ns / 2)
            return;
        const uint64_t units = step_piece(step, run->unit, unit_ns, quantum.ns - spent_ns);
        // So with a piece that cannot be made to fit: the scheduler knows only the first one's
        // time.
        if (slice->count && unit_ns * (double)units > quantum.ns)
            return;
        spent_ns += unit_ns * (double)units;
        slice->pieces[slice->count++] = (struct piece){step, run->unit, units, NULL};
        *(step->kind == STEP_DISPATCH ? &slice->kernel_ns : &slice->transfer_ns) +=
            step->unit_ns * (double)units;
        run->unit += units;
        if (run->unit == step->units) {
            run->step++;
            run->unit = 0;
        }
        if (step->unit_ns == 0) {
            run->timed = true;
            return;
        }
    }
}

static void *host_side(const struct run *run, const struct step *step)
{
    return step->kind == STEP_BOUNCE ? run->instance->bounce + step->transfer.place
                                     : run->ports[step->transfer.place];
}

static cl_int enqueue_piece(const struct run *run, struct piece *piece, cl_command_queue queue,
                            bool with_event)
{
    const struct step *step = piece->step;
    const struct instance *instance = run->instance;
    cl_event *event = with_event ? &piece->event : NULL;
    if (step->kind == STEP_DISPATCH)
        return step_enqueue_kernel(step, piece->first, piece->units, queue,
                                   instance->kernels[step - run->graph->steps], event);
    if (step->kind == STEP_FILL)
        return fill_enqueue(&step->fill, piece->first * TRANSFER_UNIT_BYTES,
                            piece->units * TRANSFER_UNIT_BYTES, queue, event);
    buffer_id id = step->transfer.buffer;
    return step_enqueue_transfer(step, piece->first, piece->units, queue,
                                 id ? bound_buffer(run->graph, instance, id)
                                    : instance->buffers[OUTPUT_BLOCK],
                                 host_side(run, step), event);
}

static bool is_kernel(const struct slice *slice, size_t index)
{
    return index < slice->count && slice->pieces[index].step->kind == STEP_DISPATCH;
}

static void release_events(struct slice *slice)
{
    for (size_t i = 0; i < slice->count; i++)
        turn_release_event(slice->pieces[i].step->turn, slice->pieces[i].event);
}

cl_int slice_enqueue(struct slice *slice, struct run *run, cl_command_queue queue,
                     struct quantum quantum)
{
    slice->run = run;
    slice->count = 0;
    slice->kernel_ns = slice->transfer_ns = 0;
    choose_pieces(slice, run, quantum);
    cl_int error = CL_SUCCESS;
    for (size_t i = 0; i < slice->count && !error; i++) {
        bool inner = i > 0 && is_kernel(slice, i - 1) && is_kernel(slice, i + 1);
        bool with_event = i + 1 == slice->count || slice->pieces[i].step->turn ||
                          (is_kernel(slice, i) && (run->timed || !inner));
        error = enqueue_piece(run, &slice->pieces[i], queue, with_event);
        opencl_track(slice->pieces[i].event);
    }
    if (error) {
        clFinish(queue);
        release_events(slice);
    }
    return error;
}

static void learn_from_piece(struct run *run, const struct piece *piece)
{
    uint64_t ns = elapsed_ns(piece->event, piece->event);
    piece->step->unit_ns = (double)ns / (double)piece->units;
    if (run->step_ns)
        run->step_ns[piece->step - run->graph->steps] += ns;
}

double slice_finish(struct slice *slice)
{
    size_t first = 0;
    while (first < slice->count && !is_kernel(slice, first))
        first++;
    size_t end = first;
    bool all_timed = true;
    for (; is_kernel(slice, end); end++)
        all_timed &= slice->pieces[end].event != NULL;
    // Turns give every kernel an event, but single readings are too noisy to follow for ever.
    all_timed &= slice->run->timed || end - first <= 2;

    uint64_t ns =
        end > first ? elapsed_ns(slice->pieces[first].event, slice->pieces[end - 1].event) : 0;
    double ratio = fmin((double)ns / fmax(slice->kernel_ns, 1), 4);
    for (size_t i = first; i < end; i++) {
        if (all_timed)
            learn_from_piece(slice->run, &slice->pieces[i]);
        else
            slice->pieces[i].step->unit_ns *= 1 + LEARNING_RATE * (ratio - 1);
    }
    slice->run->device_ns += ns;
    release_events(slice);
    return (double)ns + slice->transfer_ns;
}
