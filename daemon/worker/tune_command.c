#include "daemon/worker/tune_command.h"

#include "daemon/base/util.h"
#include "daemon/worker/events.h"
#include "daemon/worker/order.h"
#include "daemon/worker/report.h"
#include "daemon/worker/state.h"
#include "daemon/worker/tuning/search.h"

struct tune_order {
    struct order order;
    struct tuner tuner;
};

static void tune(struct task *task, unsigned thread)
{
    struct tune_order *self = CONTAINER_OF(task, struct tune_order, order.task);
    struct order *order = &self->order;
    if (order_begin(order, thread)) {
        if (!worker.cache.writable)
            status_set(&order->status, STATUS_PERMISSION,
                       "a tuning could not be kept: the cache folder is not writable");
        else if (preparation_load(&order->preparation, &order->status))
            tuner_tune(&self->tuner, &order->status);
    }
    order_end(order);
    send_report(0);
}

static void send_tuning(uint64_t id, const struct tuner *tuner)
{
    Armcld__V1__Trial trials[VARIANT_END], *listed[VARIANT_END];
    for (size_t i = 0; i < tuner->trial_count; i++) {
        const struct trial *trial = &tuner->trials[i];
        trials[i] = (Armcld__V1__Trial)ARMCLD__V1__TRIAL__INIT;
        trials[i].variant = (char *)variants[trial->variant]->name;
        SET(trials[i], nodes, trial->nodes);
        SET(trials[i], wins, trial->wins);
        SET(trials[i], device_ns, trial->device_ns);
        SET(trials[i], untuned_ns, trial->untuned_ns);
        trials[i].fault = trial->fault.code ? (char *)trial->fault.message : NULL;
        listed[i] = &trials[i];
    }
    Armcld__V1__Tuning tuning = ARMCLD__V1__TUNING__INIT;
    SET(tuning, untuned_ns, tuner->untuned_ns);
    SET(tuning, tuned_ns, tuner->tuned_ns);
    tuning.trials = listed;
    tuning.n_trials = tuner->trial_count;
    SEND_EVENT(id, TUNING, tuning, &tuning);
}

static void finish(struct task *task)
{
    struct tune_order *self = CONTAINER_OF(task, struct tune_order, order.task);
    if (self->order.status.code)
        send_error(self->order.id, &self->order.status);
    else
        send_tuning(self->order.id, &self->tuner);
    order_close(&self->order);
    free(self);
}

void tune_command_start(uint64_t id, const Armcld__Worker__Tune *command, int fd)
{
    struct tune_order *self = must_have(calloc(1, sizeof(*self)));
    order_open(&self->order, id, command->prepare, fd);
    self->order.task = (struct task){.work = tune, .done = finish};
    self->order.connection = command->connection;
    self->order.priority = PRIORITY_LOW;
    self->tuner.preparation = &self->order.preparation;
    self->tuner.report = order_report_progress;
    background_add(&worker.tunings, &self->order.task);
}
