// The scheduler against a simulated device, which runs one command at a time on a clock of its own.
#undef NDEBUG
#include "daemon/worker/executor/scheduler.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "daemon/base/util.h"

enum { MAX_COMMANDS = 4096, MAX_STEPS = 8, MAX_CLIENTS = 8, CLOCK_START_NS = 1000000000 };

struct _cl_kernel {
    double group_ns;
    size_t groups[3];
    unsigned char *visits; // to each work-group, or NULL
};

struct _cl_event {
    double start_ns, end_ns;
};

struct client {
    struct run run;
    uint32_t uid;
    enum priority priority;
    bool repeats, open;
    unsigned results;
    double submitted_ns, latency_ns, device_ns;
    struct resident graph;
    struct step steps[MAX_STEPS];
    struct _cl_kernel kernel;
    cl_kernel kernels[MAX_STEPS];
    struct instance instance;
};

static struct device simulated;
static struct scheduler scheduler;
static struct client clients[MAX_CLIENTS];
static size_t client_count;
static struct _cl_event commands[MAX_COMMANDS];
static size_t enqueued, completed, queue_count;
static double now_ns, free_at_ns;
static unsigned instances_asked_for;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)
#pragma GCC diagnostic ignored "-Wunused-parameter"

int clock_gettime(clockid_t clock, struct timespec *time)
{
    const uint64_t ns = (uint64_t)now_ns + CLOCK_START_NS;
    *time = (struct timespec){(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
    return 0;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    size_t from[3], count[3];
    for (int axis = 0; axis < 3; axis++) {
        from[axis] = offset ? offset[axis] / local[axis] : 0;
        count[axis] = global[axis] / local[axis];
        assert(global[axis] % local[axis] == 0 && from[axis] + count[axis] <= kernel->groups[axis]);
    }
    size_t groups = count[0] * count[1] * count[2];
    for (size_t i = 0; kernel->visits && i < groups; i++) {
        size_t x = from[0] + i % count[0], y = from[1] + i / count[0] % count[1];
        size_t z = from[2] + i / count[0] / count[1];
        kernel->visits[(z * kernel->groups[1] + y) * kernel->groups[0] + x]++;
    }
    assert(enqueued - completed < MAX_COMMANDS / 2);
    struct _cl_event *command = &commands[enqueued++ % MAX_COMMANDS];
    command->start_ns = fmax(now_ns, free_at_ns);
    free_at_ns = command->end_ns = command->start_ns + kernel->group_ns * (double)groups;
    if (event)
        *event = command;
    return CL_SUCCESS;
}

cl_int clGetEventInfo(cl_event event, cl_event_info query, size_t size, void *value, size_t *used)
{
    *(cl_int *)value = event->end_ns <= now_ns ? CL_COMPLETE : CL_RUNNING;
    return CL_SUCCESS;
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info query, size_t size, void *value,
                               size_t *used)
{
    *(cl_ulong *)value =
        (cl_ulong)(query == CL_PROFILING_COMMAND_START ? event->start_ns : event->end_ns);
    return CL_SUCCESS;
}

cl_int clSetEventCallback(cl_event event, cl_int state,
                          void(CL_CALLBACK *callback)(cl_event, cl_int, void *), void *context)
{
    return CL_SUCCESS;
}

cl_int clReleaseEvent(cl_event event)
{
    return CL_SUCCESS;
}

cl_int clFlush(cl_command_queue queue)
{
    return CL_SUCCESS;
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *error)
{
    if (error)
        *error = CL_SUCCESS;
    queue_count++;
    return (cl_command_queue)commands;
}

struct board_slot *board_queue_slot(unsigned queue)
{
    static struct board_slot slots[BOARD_QUEUE_SLOTS];
    return &slots[queue];
}

static void needs_instance(const struct run *run, enum priority priority, bool is_urgent)
{
    assert(!is_urgent || priority == PRIORITY_HIGH); // there is no memory for one
    instances_asked_for++;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)

static void ended(struct run *run)
{
    struct client *client = CONTAINER_OF(run, struct client, run);
    client->open = false;
    client->results += !run->stopped;
    client->latency_ns = now_ns - client->submitted_ns;
    client->device_ns += (double)run->device_ns;
}

static void submit(struct client *client)
{
    client->run = (struct run){
        .id = (uint64_t)(client - clients), .graph = &client->graph, .arrival_ns = monotonic_ns()};
    client->open = true;
    client->submitted_ns = now_ns;
    scheduler_submit(&scheduler, &client->run, client->uid, client->run.id + 1, client->priority);
}

// Of the client's graph and on its connection. `stand_in` has the result.
static void rehearse(struct client *stand_in, struct client *client)
{
    stand_in->run =
        (struct run){.graph = &client->graph, .arrival_ns = monotonic_ns(), .is_rehearsal = true};
    stand_in->open = true;
    stand_in->submitted_ns = now_ns;
    scheduler_submit(&scheduler, &stand_in->run, client->uid, (uint64_t)(client - clients) + 1,
                     PRIORITY_HIGH);
}

static void simulate(double duration_ns)
{
    for (double end_ns = now_ns + duration_ns;;) {
        scheduler_work(&scheduler);
        for (struct client *client = clients; client < clients + client_count; client++)
            if (client->repeats && !client->open)
                submit(client);
        while (scheduler_work(&scheduler) == 0)
            continue;
        const double held_until_ns = (double)scheduler.held_until_ns - CLOCK_START_NS;
        if (completed == enqueued && scheduler.held_until_ns && held_until_ns < end_ns) {
            now_ns = held_until_ns;
            continue;
        }
        if (completed == enqueued || commands[completed % MAX_COMMANDS].end_ns > end_ns) {
            now_ns = end_ns;
            return;
        }
        now_ns = commands[completed++ % MAX_COMMANDS].end_ns;
    }
}

static void reset(unsigned compute_units)
{
    simulated.info = (struct device_info){.is_cpu = true, .compute_units = compute_units};
    simulated.quirks.times_cheaply = true;
    for (size_t i = 0; i < client_count; i++)
        clients[i].repeats = false;
    if (client_count)
        simulate(1e11);
    for (; client_count; client_count--)
        scheduler_remove_connection(&scheduler, client_count);
    assert(!scheduler.shares.flows.root && !scheduler.shares.users.root);
    assert(opencl_object_count() == queue_count);
    memset(&scheduler, 0, sizeof(scheduler));
    struct status status;
    assert(scheduler_init(&scheduler, &simulated,
                          (struct scheduler_hooks){ended, needs_instance, NULL}, &status));
}

// Its graph has `steps` dispatches of 13 x 7 x 11 work-groups.
static struct client *add_client(uint32_t uid, enum priority priority, size_t steps, double run_ns)
{
    struct client *client = &clients[client_count++];
    *client = (struct client){.uid = uid, .priority = priority, .repeats = true};
    client->kernel = (struct _cl_kernel){run_ns / (double)steps / 1001, {13, 7, 11}, NULL};
    const struct dispatch dispatch = {.global = {52, 14, 11}, .local = {4, 2, 1}};
    for (size_t i = 0; i < steps; i++) {
        client->steps[i] = step_for_dispatch(&dispatch, &scheduler.device->info);
        client->kernels[i] = &client->kernel;
    }
    client->instance.kernels = client->kernels;
    client->graph = (struct resident){.device = scheduler.device,
                                      .steps = client->steps,
                                      .step_count = steps,
                                      .idle = &client->instance,
                                      .instances = 1};
    return client;
}

static void expect_share(const struct client *client, double total_ns, double least, double most)
{
    double share = client->device_ns / total_ns;
    printf("client %td had %.3f of the time, and should have %.3f to %.3f\n", client - clients,
           share, least, most);
    fflush(stdout);
    assert(least <= share && share <= most);
}

static void test_pieces_cover_each_group_once(void)
{
    for (int doublings = 0; doublings < 15; doublings++) {
        reset(2);
        unsigned char visits[1001] = {0};
        struct client *client = add_client(1, PRIORITY_NORMAL, 1, ldexp(1.1e6, doublings));
        client->kernel.visits = visits;
        client->repeats = false;
        for (unsigned run = 1; run <= 3; run++) {
            submit(client);
            simulate(1e11);
            for (size_t i = 0; i < COUNT_OF(visits); i++)
                assert(visits[i] == run);
        }
    }
}

static void test_a_lone_client_is_not_sliced(void)
{
    reset(2);
    struct client *client = add_client(1, PRIORITY_LOW, 8, 10e6);
    simulate(100e6);
    client->repeats = false;
    simulate(100e6);
    size_t before = enqueued;
    submit(client);
    scheduler_work(&scheduler);
    assert(run_is_enqueued(&client->run) && enqueued - before == 8);
}

static void test_users_share_time_and_then_connections(unsigned compute_units)
{
    reset(compute_units);
    struct client *lone = add_client(1, PRIORITY_NORMAL, 8, 9e6);
    struct client *crowd[] = {add_client(2, PRIORITY_NORMAL, 1, 100e6),
                              add_client(2, PRIORITY_NORMAL, 8, 30e6),
                              add_client(2, PRIORITY_NORMAL, 3, 5e6)};
    simulate(10e9);
    expect_share(lone, 10e9, 0.45, 0.55);
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        expect_share(crowd[i], 10e9, 0.14, 0.19);
}

static void test_idle_time_is_not_saved_up(void)
{
    reset(2);
    struct client *early = add_client(1, PRIORITY_NORMAL, 4, 10e6);
    simulate(10e9);
    early->device_ns = 0;
    add_client(2, PRIORITY_NORMAL, 4, 10e6);
    simulate(1e9);
    expect_share(early, 1e9, 0.45, 0.55);
}

static void test_lower_priorities_keep_a_share(unsigned compute_units)
{
    reset(compute_units);
    struct client *high = add_client(1, PRIORITY_HIGH, 4, 10e6);
    add_client(1, PRIORITY_HIGH, 4, 10e6);
    struct client *normal = add_client(1, PRIORITY_NORMAL, 4, 10e6);
    struct client *low = add_client(1, PRIORITY_LOW, 4, 10e6);
    simulate(10e9);
    expect_share(high, 10e9, 0.4, 0.45);
    expect_share(normal, 10e9, 0.05, 0.1);
    expect_share(low, 10e9, 0.05, 0.1);
}

static void test_high_waits_only_for_the_window(unsigned compute_units)
{
    reset(compute_units);
    struct client *camera = add_client(1, PRIORITY_HIGH, 8, 15e6);
    simulate(100e6);
    camera->repeats = false;
    for (int i = 0; i < 3; i++)
        add_client(2, PRIORITY_LOW, 8, 100e6);
    simulate(1e9);
    for (int frame = 0; frame < 100; frame++) {
        submit(camera);
        simulate(33.3e6);
        assert(!camera->open && camera->latency_ns < 1.1 * 15e6);
    }
}

// Its least piece takes 8 ms, which either nothing or only its bound has told.
static void test_doubtful_work_waits_for_a_camera_that_is_due(bool is_measured)
{
    reset(2);
    struct client *camera = add_client(1, PRIORITY_HIGH, 1, 1e6),
                  *other = add_client(2, PRIORITY_LOW, 1, 8e6);
    camera->repeats = other->repeats = false;
    other->steps[0].min_units = other->steps[0].units;
    other->steps[0].worst_ns = is_measured ? other->kernel.group_ns : 0;
    for (unsigned frame = 0; frame < 20; frame++) {
        submit(camera);
        simulate(31e6);
        assert(!camera->open && camera->latency_ns < 1.1e6 && !other->open);
        other->steps[0].unit_ns = is_measured;
        if (frame >= 8)
            submit(other);
        simulate(2e6);
    }
    assert(other->results == 11);
}

// Each of its steps was measured on data that cost nothing, and now takes 5 ms.
static void test_work_in_flight_counts_at_its_bound(void)
{
    reset(2);
    struct client *camera = add_client(1, PRIORITY_HIGH, 1, 1e6);
    camera->repeats = false;
    struct client *others[] = {add_client(2, PRIORITY_NORMAL, 8, 40e6),
                               add_client(3, PRIORITY_LOW, 8, 40e6)};
    for (unsigned frame = 0; frame < 100; frame++) {
        submit(camera);
        for (unsigned part = 0; part < 33; part++) {
            for (size_t i = 0; i < COUNT_OF(others) * MAX_STEPS; i++) {
                struct client *other = others[i / MAX_STEPS];
                struct step *step = &other->steps[i % MAX_STEPS];
                step->min_units = step->units;
                step->worst_ns = other->kernel.group_ns;
                step->unit_ns = 1;
            }
            simulate(1e6);
        }
        assert(frame < 8 || camera->latency_ns < 1.1e6);
    }
    assert(others[0]->results > 20 && others[1]->results > 0);
}

static void test_the_device_stays_free_until_a_cameras_result_is_delivered(bool is_cpu)
{
    reset(2);
    simulated.info.is_cpu = is_cpu;
    struct client *camera = add_client(1, PRIORITY_HIGH, 1, 1e6);
    camera->repeats = false;
    add_client(2, PRIORITY_LOW, 1, 100e6);
    const double free_ns = is_cpu ? 1.2e6 : 1.1e6, busy_ns = is_cpu ? 2e6 : 1.15e6;
    for (unsigned frame = 0; frame < 20; frame++) {
        submit(camera);
        simulate(free_ns);
        assert(frame < 8 || (!camera->open && !scheduler_is_busy(&scheduler)));
        simulate(busy_ns - free_ns);
        assert(scheduler_is_busy(&scheduler));
        simulate(33e6 - busy_ns);
    }
}

static void test_a_small_debt_is_not_paid_at_a_cameras_cost(void)
{
    reset(2);
    struct client *camera = add_client(1, PRIORITY_HIGH, 1, 1e6);
    camera->repeats = false;
    add_client(2, PRIORITY_NORMAL, 1, 100e6);
    struct client *low = add_client(3, PRIORITY_LOW, 1, 2e6);
    low->steps[0].min_units = low->steps[0].units;
    for (unsigned frame = 0; frame < 300; frame++) {
        submit(camera);
        simulate(33e6);
        assert(frame < 8 || camera->latency_ns < 1.1e6);
    }
    expect_share(low, 300 * 33e6, 0.05, 0.1);
}

static void test_a_run_on_worse_data_is_cut_by_its_bound(void)
{
    reset(2);
    struct client *client = add_client(1, PRIORITY_LOW, 1, 1e6);
    client->steps[0].worst_ns = 10e6;
    simulate(100e6);
    client->repeats = false;
    simulate(100e6);
    client->kernel.group_ns = client->steps[0].worst_ns; // 10 s for all, where 1 ms was measured
    const size_t first = enqueued;
    submit(client);
    simulate(11e9);
    assert(!client->open);
    for (size_t i = first; i < enqueued; i++)
        assert(commands[i % MAX_COMMANDS].end_ns - commands[i % MAX_COMMANDS].start_ns <= 250e6);
}

static void test_high_takes_the_only_instance_from_a_lower_run(void)
{
    reset(2);
    struct client *low = add_client(2, PRIORITY_LOW, 8, 200e6);
    struct client *high = add_client(1, PRIORITY_HIGH, 0, 0);
    low->repeats = high->repeats = false;
    submit(low);
    simulate(10e6);
    high->run = (struct run){.id = 1, .graph = &low->graph, .arrival_ns = monotonic_ns()};
    high->submitted_ns = now_ns;
    scheduler_submit(&scheduler, &high->run, high->uid, 2, PRIORITY_HIGH);
    simulate(1e9);
    assert(high->results == 1 && high->latency_ns < 260e6);
    assert(low->results == 1 && low->latency_ns > 400e6);
}

static void test_a_rehearsal_is_the_short_start_of_a_run(double run_ns, bool is_whole)
{
    reset(2);
    struct client *camera = add_client(1, PRIORITY_HIGH, 4, run_ns), stand_in = {0};
    simulate(100e6);
    camera->repeats = false;
    simulate(100e6);
    static unsigned char visits[4][1001];
    memset(visits, 0, sizeof(visits));
    struct _cl_kernel cold[4];
    for (size_t i = 0; i < COUNT_OF(cold); i++) {
        cold[i] = (struct _cl_kernel){1.25 * camera->kernel.group_ns, {13, 7, 11}, visits[i]};
        camera->kernels[i] = &cold[i];
    }
    const double unit_ns = camera->steps[0].unit_ns;
    const uint64_t last_arrival_ns = scheduler.cameras[0].rhythm.last_ns;
    rehearse(&stand_in, camera);
    simulate(1.25 * 355e3);
    assert(stand_in.results == 1 && camera->graph.idle);

    const unsigned char *all = (const unsigned char *)visits;
    assert(all[0] == 1 && all[sizeof(visits) - 1] == is_whole);
    for (size_t i = 1; i < sizeof(visits); i++)
        assert(all[i] <= all[i - 1]);
    assert(camera->steps[0].unit_ns == unit_ns);
    assert(last_arrival_ns && scheduler.cameras[0].rhythm.last_ns == last_arrival_ns);
}

static void test_a_rehearsal_costs_no_instance(void)
{
    reset(2);
    struct client *camera = add_client(1, PRIORITY_HIGH, 4, 200e3), stand_in = {0};
    simulate(10e6);
    camera->repeats = false;
    simulate(10e6);
    instances_asked_for = 0;
    rehearse(&stand_in, camera);
    simulate(100e3);
    submit(camera);
    simulate(1e6);
    assert(stand_in.results == 1 && !camera->open && camera->latency_ns < 310e3);

    // Nor does it take one from a lower run.
    camera->priority = PRIORITY_LOW;
    submit(camera);
    simulate(50e3);
    rehearse(&stand_in, camera);
    simulate(1e6);
    assert(stand_in.results == 2 && !camera->run.evictions && !instances_asked_for);
}

static void test_a_steady_pace_is_learned_and_forgotten(void)
{
    const uint64_t period_ns = 33000000, ms = 1000000;
    struct rhythm rhythm = {0};
    uint64_t last_ns = 0;
    for (int frame = 0; frame < 20; frame++) {
        rhythm_note(&rhythm, last_ns += period_ns);
        const uint64_t due_ns = last_ns + period_ns;
        assert(!rhythm_clash(&rhythm, last_ns + ms, (double)(due_ns - 5 * ms)));
        assert((rhythm_clash(&rhythm, due_ns - ms, (double)due_ns) > due_ns) == (frame >= 3));
        assert(!rhythm_clash(&rhythm, due_ns + 10 * ms, (double)(due_ns + 11 * ms)));
    }
    for (uint64_t frame = 0; frame < 4; frame++)
        rhythm_note(&rhythm, last_ns += (2 + frame) * period_ns);
    assert(!rhythm_clash(&rhythm, last_ns, INFINITY));
}

static void test_a_cancelled_run_stops_between_slices(void)
{
    reset(2);
    struct client *client = add_client(1, PRIORITY_NORMAL, 2, 1e9);
    client->repeats = false;
    submit(client);
    simulate(100e6);
    scheduler_cancel(&scheduler, client->run.id);
    assert(client->open);
    simulate(60e6);
    assert(!client->open && client->run.stopped == STATUS_CANCELLED && client->graph.idle);
}

int main(void)
{
    test_pieces_cover_each_group_once();
    test_a_lone_client_is_not_sliced();
    test_idle_time_is_not_saved_up();
    test_a_run_on_worse_data_is_cut_by_its_bound();
    test_high_takes_the_only_instance_from_a_lower_run();
    test_a_rehearsal_is_the_short_start_of_a_run(200e3, true);
    test_a_rehearsal_is_the_short_start_of_a_run(900e3, false);
    test_a_rehearsal_is_the_short_start_of_a_run(9e6, false);
    test_a_rehearsal_costs_no_instance();
    test_a_steady_pace_is_learned_and_forgotten();
    test_a_cancelled_run_stops_between_slices();
    test_a_small_debt_is_not_paid_at_a_cameras_cost();
    test_work_in_flight_counts_at_its_bound();
    test_the_device_stays_free_until_a_cameras_result_is_delivered(true);
    test_the_device_stays_free_until_a_cameras_result_is_delivered(false);
    test_doubtful_work_waits_for_a_camera_that_is_due(false);
    test_doubtful_work_waits_for_a_camera_that_is_due(true);
    for (unsigned compute_units = 2; compute_units <= 16; compute_units *= 8) {
        test_users_share_time_and_then_connections(compute_units);
        test_lower_priorities_keep_a_share(compute_units);
        test_high_waits_only_for_the_window(compute_units);
    }
    reset(2);
    return EXIT_SUCCESS;
}
