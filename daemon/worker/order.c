#include "daemon/worker/order.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "daemon/worker/events.h"
#include "daemon/worker/state.h"

// An order that names no connection has a share of its own, apart from the server's numbers.
static const uint64_t OWN_CONNECTION = UINT64_C(1) << 56;

static struct id_map orders_by_id;
static LIST_HEAD(, order) orders;

static void note_alive(void *context)
{
    const struct order *order = context;
    board_note(order->build_slot, order->preparation.id);
}

// The wait does not count as a build that hangs.
static void send_errand(struct order *order, void (*errand)(struct task *task))
{
    order->errand = (struct task){.done = errand};
    board_clear(order->build_slot);
    background_post(&worker.preparations, &order->errand);
    TEMP_FAILURE_RETRY(sem_wait(&order->errand_done));
    note_alive(order);
}

static bool fail_as_cancelled(struct status *status)
{
    return status_fail(status, STATUS_CANCELLED, "it was cancelled");
}

static void submit(struct task *errand)
{
    struct order *order = CONTAINER_OF(errand, struct order, errand);
    struct run *run = order->run;
    run->id = order->id;
    run->arrival_ns = monotonic_ns();
    run->awaited = &order->errand_done;
    if (!order->cancelled) {
        scheduler_submit(&worker.scheduler, run, order->uid, order->connection, order->priority);
        return;
    }
    run->stopped = STATUS_CANCELLED;
    sem_post(run->awaited);
}

static bool run_through_scheduler(void *context, struct run *run, struct status *status)
{
    struct order *order = context;
    order->run = run;
    send_errand(order, submit);
    if (!opencl_check(run->error, "enqueue a run", status))
        return false;
    return !run->stopped || (run->stopped == STATUS_CANCELLED ? fail_as_cancelled(status)
                                                              : status_out_of_memory(status));
}

static void end_claim(struct order *order)
{
    order->awaits_grant = false;
    sem_post(&order->errand_done);
}

static void send_claim(struct task *errand)
{
    struct order *order = CONTAINER_OF(errand, struct order, errand);
    order->awaits_grant = true;
    if (order->cancelled)
        end_claim(order);
    else
        SEND_EVENT(order->id, CLAIM, claim, order->claim);
}

bool order_claim_memory(struct order *order)
{
    order->claim = preparation_claim(&order->preparation);
    send_errand(order, send_claim);
    return order->cancelled ? fail_as_cancelled(&order->status) : !order->status.code;
}

void order_take_grant(const Armcld__Worker__Grant *grant)
{
    struct order *order = id_map_find(&orders_by_id, grant->prepare);
    if (!order || !order->awaits_grant)
        return;
    order->status.code = STATUS_OK;
    if (grant->refusal)
        status_set(&order->status, (enum status_code)grant->refusal->code, "%s",
                   grant->refusal->message);
    end_claim(order);
}

void order_cancel(uint64_t id)
{
    struct order *order = id_map_find(&orders_by_id, id);
    if (!order)
        return;
    order->cancelled = true;
    if (order->awaits_grant)
        end_claim(order);
}

void orders_cancel_all(void)
{
    const struct order *order;
    LIST_FOREACH (order, &orders, link) {
        order_cancel(order->id);
        scheduler_cancel(&worker.scheduler, order->id);
    }
}

static void read_command(struct order *order, const Armcld__Worker__Prepare *command)
{
    struct preparation *preparation = &order->preparation;
    const Armcld__V1__PrepareOptions *options = command->options;
    for (size_t i = 0; i < options->n_variants; i++)
        preparation->preferred[variant_find(options->variants[i])] = true;
    memcpy(&preparation->limits, command->limits.data, sizeof(preparation->limits));
    preparation->id = command->graph;
    preparation->options = (struct plan_options){
        .preferred = options->n_variants ? preparation->preferred : NULL,
        .max_dispatches = (size_t)clamp64(
            (int64_t)(command->max_device_bytes / HOST_BYTES_PER_DISPATCH), 1, INT32_MAX),
        .fuse = options->fuse,
        .in_half = options->precision == ARMCLD__V1__PRECISION__PRECISION_F16,
        .share_memory = options->share_memory,
    };
    preparation->max_device_bytes = command->max_device_bytes;
    order->uid = command->uid;
    order->priority = priority_of(command->priority);
}

void order_open(struct order *order, uint64_t id, const Armcld__Worker__Prepare *command, int fd)
{
    *order = (struct order){
        .id = id,
        .connection = OWN_CONNECTION | id,
        .uid = NO_UID,
        .priority = PRIORITY_NORMAL,
        .preparation = {.library = &worker.library,
                        .device = worker.device.info,
                        .fd = fd,
                        .progress = {.alive = note_alive,
                                     .context = order,
                                     .builder.cancelled = &order->cancelled},
                        .bench = {.run = run_through_scheduler, .context = order}},
    };
    if (command)
        read_command(order, command);
    sem_init(&order->errand_done, 0, 0);
    must_have(id_map_add(&orders_by_id, order) ? order : NULL);
    LIST_INSERT_HEAD(&orders, order, link);
}

void order_close(struct order *order)
{
    scheduler_remove_connection(&worker.scheduler, OWN_CONNECTION | order->id);
    id_map_remove(&orders_by_id, order->id);
    LIST_REMOVE(order, link);
    if (order->preparation.fd >= 0)
        close(order->preparation.fd);
    sem_destroy(&order->errand_done);
    worker_tidy_soon();
}

bool order_begin(struct order *order, unsigned thread)
{
    order->build_slot = board_build_slot(thread);
    order->preparation.bench.slot = board_thread_slot(thread);
    order->build_slot->uid = order->preparation.bench.slot->uid =
        order->preparation.progress.builder.uid = order->uid;
    note_alive(order);
    pthread_rwlock_rdlock(&worker.building);
    if (order->cancelled)
        return fail_as_cancelled(&order->status);
    return (order->preparation.bench.queue = device_new_queue(&worker.device, &order->status));
}

void order_end(struct order *order)
{
    struct preparation *preparation = &order->preparation;
    pthread_rwlock_unlock(&worker.building);
    preparation_free(preparation);
    opencl_release_queue(preparation->bench.queue);
    preparation->bench.queue = NULL;
    board_clear(order->build_slot);
}

void order_report_progress(void *context, unsigned done, unsigned total)
{
    const struct order *order = context;
    Armcld__V1__Progress progress = ARMCLD__V1__PROGRESS__INIT;
    SET(progress, programs_built, done);
    SET(progress, programs_total, total);
    SEND_EVENT(order->id, PROGRESS, progress, &progress);
}
