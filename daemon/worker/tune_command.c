#include "daemon/worker/tune_command.h"

#include <errno.h>
#include <semaphore.h>
#include <unistd.h>

#include "daemon/base/util.h"
#include "daemon/worker/events.h"
#include "daemon/worker/order.h"
#include "daemon/worker/report.h"
#include "daemon/worker/run_command.h"
#include "daemon/worker/state.h"
#include "daemon/worker/tuning/search.h"

struct tune_task {
    uint64_t id; // first, for the map
    struct task task, submission;
    struct preparation preparation;
    struct tuner tuner;
    uint32_t uid;
    uint64_t connection;
    _Atomic bool cancelled;
    struct run *run;
    sem_t run_ended;
    struct status status;
};

static struct id_map tunings;

static void submit(struct task *submission)
{
    struct tune_task *task = CONTAINER_OF(submission, struct tune_task, submission);
    struct run *run = task->run;
    run->id = task->id;
    run->arrival_ns = monotonic_ns();
    run->awaited = &task->run_ended;
    if (!task->cancelled) {
        scheduler_submit(&worker.scheduler, run, task->uid, task->connection, PRIORITY_LOW);
        return;
    }
    run->stopped = STATUS_CANCELLED;
    run_command_end(run);
}

// A wait behind others' runs does not count as a build that hangs.
static void execute(struct test_bench *bench, struct run *run)
{
    struct tune_task *task = CONTAINER_OF(bench, struct tune_task, tuner.bench);
    task->run = run;
    board_clear(task->preparation.build_slot);
    background_post(&worker.tunings, &task->submission);
    TEMP_FAILURE_RETRY(sem_wait(&task->run_ended));
    board_note(task->preparation.build_slot, task->preparation.id);
}

static void tune(struct task *base, unsigned thread)
{
    struct tune_task *task = CONTAINER_OF(base, struct tune_task, task);
    struct preparation *preparation = &task->preparation;
    if (order_begin(preparation, thread, &task->status)) {
        if (task->cancelled)
            status_set(&task->status, STATUS_CANCELLED, "tuning was cancelled");
        else if (!worker.cache.writable)
            status_set(&task->status, STATUS_PERMISSION,
                       "a tuning could not be kept: the cache folder is not writable");
        else if (preparation_load(preparation, &task->status))
            tuner_tune(&task->tuner, &task->status);
    }
    order_end(preparation);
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

static void finish(struct task *base)
{
    struct tune_task *task = CONTAINER_OF(base, struct tune_task, task);
    id_map_remove(&tunings, task->id);
    if (task->status.code)
        send_error(task->id, &task->status);
    else
        send_tuning(task->id, &task->tuner);
    worker_tidy_soon();
    sem_destroy(&task->run_ended);
    free(task);
}

void tune_command_start(uint64_t id, const Armcld__Worker__Tune *command, int fd)
{
    struct tune_task *task = must_have(calloc(1, sizeof(*task)));
    task->id = id;
    task->task = (struct task){.work = tune, .done = finish};
    task->submission.done = submit;
    order_read(&task->preparation, command->prepare, fd);
    task->tuner.bench = (struct test_bench){&task->preparation, execute};
    task->uid = command->prepare->uid;
    task->connection = command->connection;
    sem_init(&task->run_ended, 0, 0);
    must_have(id_map_add(&tunings, task) ? task : NULL);
    background_add(&worker.tunings, &task->task);
}

void tune_command_cancel(uint64_t id)
{
    struct tune_task *task = id_map_find(&tunings, id);
    if (task)
        task->cancelled = true;
}
