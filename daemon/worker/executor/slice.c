#include "daemon/worker/executor/slice.h"

#include <math.h>

#include "daemon/base/util.h"
#include "daemon/worker/executor/imports.h"
#include "daemon/worker/executor/instance.h"
#include "daemon/worker/executor/mappings.h"

// How far one measurement moves the estimates.
static const double LEARNING_RATE = 0.25;
// A shorter transfer is mostly the cost of starting it.
enum { TIMED_TRANSFER_UNITS = 4 };
// It should be over before its run is due, though each launch from cold caches keeps the host busy.
static const struct quantum REHEARSAL = {350e3, 4};
static const double LAUNCH_NS = 5e3;

double slice_least_ns(const struct run *run)
{
    if (run_is_enqueued(run))
        return 0;
    const struct step *step = &run->graph->steps[run->step];
    return (step->unit_ns ?: step->worst_ns) *
           (double)step_piece(step, run->unit, step->unit_ns, 0);
}

static double feared_ns(const struct step *step, uint64_t units)
{
    // A few work-groups take as long as enough to fill the device.
    const double groups = fmax((double)units, (double)step->min_units);
    return step->unit_ns == 0 ? INFINITY
                              : fmax(step->worst_ns * groups, step->unit_ns * (double)units);
}

double slice_worst_ns(const struct run *run)
{
    return run_is_enqueued(run) ? 0 : feared_ns(&run->graph->steps[run->step], 1);
}

static double reckoned_unit_ns(const struct step *step, struct quantum quantum)
{
    return fmax(step->unit_ns, step->worst_ns / quantum.stretch);
}

static void add_piece(struct slice *slice, struct step *step, uint64_t first, uint64_t units)
{
    slice->pieces[slice->count++] = (struct piece){step, first, units, NULL};
    *(step->kind == STEP_DISPATCH ? &slice->kernel_ns : &slice->transfer_ns) +=
        step->unit_ns * (double)units;
    slice->feared_ns += feared_ns(step, units);
}

// The kernels go in order until their time is up. None follows one that was cut short, since it
// would trust what that has left unfinished.
static void choose_rehearsed_pieces(struct slice *slice, struct run *run)
{
    double left_ns = REHEARSAL.ns;
    for (; !run_is_enqueued(run) && slice->count < MAX_PIECES; run->step++) {
        struct step *step = &run->graph->steps[run->step];
        const bool uses_port = step->kind == STEP_UPLOAD || step->kind == STEP_DOWNLOAD;
        if (step->kind == STEP_DISPATCH && left_ns > 0) {
            const double unit_ns = reckoned_unit_ns(step, REHEARSAL);
            const uint64_t units = step_piece(step, 0, unit_ns, left_ns);
            add_piece(slice, step, 0, units);
            left_ns = units < step->units ? 0 : left_ns - fmax(unit_ns * (double)units, LAUNCH_NS);
        } else if (step->kind != STEP_DISPATCH &&
                   (!uses_port || run->ports[step->transfer.place])) {
            add_piece(slice, step, 0, 1);
        }
    }
    run->step = run->graph->step_count;
}

static void choose_pieces(struct slice *slice, struct run *run, struct quantum quantum)
{
    for (double spent_ns = 0; !run_is_enqueued(run) && slice->count < MAX_PIECES;) {
        struct step *step = &run->graph->steps[run->step];
        // The kernel that reads it always follows.
        if (is_upload_of_import(run, step)) {
            run->step++;
            continue;
        }
        const double unit_ns = reckoned_unit_ns(step, quantum);
        // Rather than split a step, leave it whole for the next slice.
        if (spent_ns + unit_ns * (double)(step->units - run->unit) > quantum.ns &&
            spent_ns > quantum.ns / 2)
            return;
        const uint64_t units = step_piece(step, run->unit, unit_ns, quantum.ns - spent_ns);
        // So with a piece that may not fit: the scheduler knows only the first one's time.
        if (slice->count && (unit_ns * (double)units > quantum.ns || step->unit_ns == 0))
            return;
        spent_ns += unit_ns * (double)units;
        add_piece(slice, step, run->unit, units);
        run->unit += units;
        if (run->unit == step->units) {
            run->step++;
            run->unit = 0;
        }
        run->timed |= step->unit_ns == 0;
        // Without timers, a dispatch is profiled as a slice of its own.
        if (step->unit_ns == 0 || (run->step_ns && !slice->has_timers))
            return;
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
    struct instance *instance = run->instance;
    cl_event *event = with_event ? &piece->event : NULL;
    if (step->kind == STEP_DISPATCH)
        return enqueue_with_imports(run, step, piece->first, piece->units, queue, event);
    if (step->kind == STEP_UNMAP || step->kind == STEP_MAP) {
        cl_int error = step->kind == STEP_MAP ? mappings_open(instance, run->graph, queue, false)
            : mappings_fill(instance, run->graph, run->ports, queue) ?: mappings_close(instance, run->graph, queue);
        return error || !event ? error : clEnqueueMarkerWithWaitList(queue, 0, NULL, event);
    }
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

static bool needs_event(const struct slice *slice, size_t index)
{
    const struct piece *piece = &slice->pieces[index];
    if (index + 1 == slice->count || piece->step->turn)
        return true;
    if (!is_kernel(slice, index))
        return piece->units >= TIMED_TRANSFER_UNITS;
    const bool is_inner = index > 0 && is_kernel(slice, index - 1) && is_kernel(slice, index + 1);
    return slice->run->timed || !is_inner || !slice->run->graph->device->quirks.errors_stick;
}

static void release_events(struct slice *slice)
{
    for (size_t i = 0; i < slice->count; i++)
        turn_release_event(slice->pieces[i].step->turn, slice->pieces[i].event);
}

cl_int slice_enqueue(struct slice *slice, struct run *run, cl_command_queue queue, bool has_timers,
                     struct quantum quantum)
{
    const struct quirks *quirks = &run->graph->device->quirks;
    slice->run = run;
    slice->has_timers = has_timers;
    slice->enqueued_ns = monotonic_ns();
    slice->count = 0;
    slice->kernel_ns = slice->transfer_ns = slice->feared_ns = 0;
    if (run->is_rehearsal)
        choose_rehearsed_pieces(slice, run);
    else
        choose_pieces(slice, run, quantum);
    cl_int error = CL_SUCCESS;
    for (size_t i = 0; i < slice->count && !error; i++) {
        error = enqueue_piece(run, &slice->pieces[i], queue, needs_event(slice, i));
        opencl_track(slice->pieces[i].event);
        if (!error && quirks->flush_every && (i + 1) % quirks->flush_every == 0)
            error = clFlush(queue);
    }
    if (error) {
        clFinish(queue);
        release_events(slice);
    }
    return error;
}

static cl_int state_of(cl_event event)
{
    cl_int state;
    return clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(state), &state, NULL)
               ?: state;
}

// What follows a command that failed is up to the driver, and may well complete.
cl_int slice_state(const struct slice *slice)
{
    const cl_int last = state_of(slice_last_event(slice));
    const bool asks_all = last == CL_COMPLETE && !slice->run->graph->device->quirks.errors_stick;
    for (size_t i = 0; asks_all && i + 1 < slice->count; i++) {
        const cl_int state =
            slice->pieces[i].event ? state_of(slice->pieces[i].event) : CL_COMPLETE;
        if (state < 0)
            return state;
    }
    return last;
}

static void learn_from_piece(struct run *run, const struct piece *piece, uint64_t ns)
{
    piece->step->unit_ns = (double)(ns ?: 1) / (double)piece->units;
    if (run->step_ns)
        run->step_ns[piece->step - run->graph->steps] += ns;
}

static void learn_transfers(const struct slice *slice)
{
    for (const struct piece *piece = slice->pieces; piece < slice->pieces + slice->count; piece++) {
        const bool is_timed =
            piece->step->kind != STEP_DISPATCH && piece->units >= TIMED_TRANSFER_UNITS;
        const uint64_t ns = is_timed ? elapsed_ns(piece->event, piece->event) : 0;
        if (ns)
            piece->step->unit_ns +=
                LEARNING_RATE * ((double)ns / (double)piece->units - piece->step->unit_ns);
    }
}

// False if a timer failed.
static bool learn_from_timers(struct slice *slice, uint64_t *ns)
{
    size_t first = 0;
    while (first < slice->count && !is_kernel(slice, first))
        first++;
    size_t end = first;
    bool all_timed = true;
    for (; is_kernel(slice, end); end++)
        all_timed &= slice->pieces[end].event != NULL;
    // Every kernel may have an event, but single readings are too noisy to follow for ever.
    all_timed &= slice->run->timed || end - first <= 2;

    *ns = end > first ? elapsed_ns(slice->pieces[first].event, slice->pieces[end - 1].event) : 0;
    if (end > first && !*ns)
        return false;
    const double ratio = fmin((double)*ns / fmax(slice->kernel_ns, 1), 4);
    for (const struct piece *piece = slice->pieces + first; piece < slice->pieces + end; piece++) {
        if (all_timed)
            learn_from_piece(slice->run, piece, elapsed_ns(piece->event, piece->event));
        else
            piece->step->unit_ns *= 1 + LEARNING_RATE * (ratio - 1);
    }
    learn_transfers(slice);
    return true;
}

// A step that was never measured is its slice's last, and gets the time that the others leave.
static void learn_from_host(struct slice *slice, uint64_t ns)
{
    const double expected_ns = slice->kernel_ns + slice->transfer_ns;
    const struct piece *last = &slice->pieces[slice->count - 1];
    if (last->step->unit_ns == 0) {
        learn_from_piece(slice->run, last,
                         (uint64_t)fmax((double)ns - expected_ns, (double)ns / 8));
        return;
    }
    // The slice before this one may have measured a step that was unknown when this one was cut.
    double total_ns = 0;
    for (const struct piece *piece = slice->pieces; piece <= last; piece++)
        total_ns += piece->step->unit_ns * (double)piece->units;
    const double ratio = fmin((double)ns / fmax(expected_ns, 1), 4);
    for (const struct piece *piece = slice->pieces; piece <= last; piece++) {
        const double share = piece->step->unit_ns * (double)piece->units / fmax(total_ns, 1);
        if (slice->run->timed)
            learn_from_piece(slice->run, piece, (uint64_t)(share * (double)ns));
        else
            piece->step->unit_ns *= 1 + LEARNING_RATE * (ratio - 1);
    }
}

double slice_finish(struct slice *slice, uint64_t host_ns)
{
    // Its pieces run on cold caches, so their times would mislead.
    if (slice->run->is_rehearsal) {
        release_events(slice);
        return slice->kernel_ns + slice->transfer_ns;
    }
    uint64_t ns;
    slice->has_timers = slice->has_timers && learn_from_timers(slice, &ns);
    if (!slice->has_timers)
        learn_from_host(slice, ns = host_ns);
    slice->run->device_ns += ns;
    release_events(slice);
    return (double)ns + (slice->has_timers ? slice->transfer_ns : 0);
}
