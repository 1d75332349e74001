// The worker's start, its loop and its end.
#include "daemon/worker/worker.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/base/unpack.h"
#include "daemon/base/util.h"
#include "daemon/worker/driver/discovery.h"
#include "daemon/worker/events.h"
#include "daemon/worker/graph_store.h"
#include "daemon/worker/order.h"
#include "daemon/worker/prepare_command.h"
#include "daemon/worker/programs/compiler.h"
#include "daemon/worker/report.h"
#include "daemon/worker/run_command.h"
#include "daemon/worker/state.h"
#include "daemon/worker/tune_command.h"
#include "proto/frame.h"
#include "proto/vigil.h"

enum { GROWING_THREADS = 2 };
enum {
    CHORE_THREAD,
    TUNING_THREAD,
    FIRST_GROWING_THREAD,
    FIRST_PREPARING_THREAD = FIRST_GROWING_THREAD + GROWING_THREADS
};
_Static_assert(BOARD_QUEUE_SLOTS + FIRST_PREPARING_THREAD + PREPARING_THREADS <= BOARD_SLOTS,
               "each thread needs a slot");
enum { TIMER_SLACK_NS = 5000 };
// What counts as a brief pause where the device is polled, and so needs no core itself.
enum { POLLED_PAUSE_NS = 500000 };

static struct frame_reader reader;
static int wake_fd;

static struct message_memory command_memory;

// Valid until the next call. NULL if more must be received.
static const Armcld__Worker__Command *next_command(void)
{
    struct frame frame;
    if (frame_next(&reader, UINT32_MAX, &frame) != 1)
        return NULL;
    message_memory_free(&command_memory);
    return must_have(message_decode(&command_memory, &armcld__worker__command__descriptor,
                                    frame.bytes, frame.size, PTRDIFF_MAX));
}

static void wake(void)
{
    eventfd_write(wake_fd, 1);
}

static bool start(const Armcld__Worker__Start *command, struct status *status)
{
    log_set_level(command->log_level);
    send_logs_to_server();
    if (command->one_build_at_a_time)
        compiler_distrust_threads();
    if (command->cache_directory)
        worker.cache_directory = must_have(strdup(command->cache_directory));
    cache_open(&worker.cache, worker.cache_directory, command->max_cache_bytes);
    driver_cache_open(&worker.driver_cache, &worker.cache);
    wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0 || !board_open(WORKER_BOARD_FD) ||
        !background_init(&worker.chores, CHORE_THREAD, 1, wake) ||
        !background_init(&worker.tunings, TUNING_THREAD, 1, wake) ||
        !background_init(&worker.growths, FIRST_GROWING_THREAD, GROWING_THREADS, wake) ||
        !background_init(&worker.preparations, FIRST_PREPARING_THREAD, PREPARING_THREADS, wake))
        return status_fail(status, STATUS_NO_DEVICE, "the worker cannot start: %m");
    if (!device_open(&worker.device, command->device ? command->device : "", status))
        return false;
    if (worker.device.quirks.miscounts_launches)
        turns_enforce();
    library_init(&worker.library, &worker.device, &worker.cache, &worker.driver_cache);
    worker.chore_queue = device_new_queue(&worker.device, status);
    worker.regions =
        (struct region_store){&worker.device, &worker.chores, .queue = worker.chore_queue};
    struct scheduler_hooks hooks = {run_command_end, graph_store_add_instance, wake};
    worker.scheduler.careful_until_ns = command->careful_until_ns;
    return worker.chore_queue && scheduler_init(&worker.scheduler, &worker.device, hooks, status);
}

static void obey(const Armcld__Worker__Command *command)
{
    switch (command->kind_case) {
    case ARMCLD__WORKER__COMMAND__KIND_RUN:
        run_command_start(command->id, command->run);
        break;
    case ARMCLD__WORKER__COMMAND__KIND_CANCEL:
        order_cancel(command->cancel);
        prepare_command_cancel(command->cancel);
        scheduler_cancel(&worker.scheduler, command->cancel);
        break;
    case ARMCLD__WORKER__COMMAND__KIND_GRANT:
        order_take_grant(command->grant);
        break;
    case ARMCLD__WORKER__COMMAND__KIND_SPARE:
        graph_store_take_answer(command->spare);
        break;
    case ARMCLD__WORKER__COMMAND__KIND_TUNE:
        tune_command_start(command->id, command->tune, frame_take_fd(&reader));
        break;
    case ARMCLD__WORKER__COMMAND__KIND_PREPARE:
        prepare_command_start(command->id, command->prepare, frame_take_fd(&reader));
        break;
    case ARMCLD__WORKER__COMMAND__KIND_REMOVE_GRAPH:
        graph_store_remove(command->remove_graph);
        break;
    case ARMCLD__WORKER__COMMAND__KIND_ADD_REGION:
        region_store_add(&worker.regions, command->add_region->region, command->add_region->size,
                         frame_take_fd(&reader));
        break;
    case ARMCLD__WORKER__COMMAND__KIND_REMOVE_REGION:
        region_store_remove(&worker.regions, command->remove_region);
        break;
    case ARMCLD__WORKER__COMMAND__KIND_REMOVE_CONNECTION:
        scheduler_remove_connection(&worker.scheduler, command->remove_connection);
        break;
    case ARMCLD__WORKER__COMMAND__KIND_REPORT:
        send_report(0);
        break;
    case ARMCLD__WORKER__COMMAND__KIND_SELF_TEST:
        prepare_command_start(command->id, NULL, -1);
        break;
    default:
        log_error("the worker got a command of unknown kind %d", command->kind_case);
    }
}

static void put_compiler_away(void)
{
    compiler_retire_helpers();
    if (pthread_rwlock_trywrlock(&worker.building) == 0) {
        driver_cache_save(&worker.driver_cache);
        pthread_rwlock_unlock(&worker.building);
    }
}

static void tidy(struct task *task, unsigned thread)
{
    (void)task, (void)thread;
    put_compiler_away();
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

// It takes a preparing thread, so that the worker's end waits for its cache write.
static int64_t tidy_when_due(int64_t sleep_ns)
{
    static struct task task = {.work = tidy};
    if (!worker.tidy_at_ns || worker.preparations.open)
        return sleep_ns;
    int64_t left_ns = (int64_t)(worker.tidy_at_ns - monotonic_ns());
    if (left_ns > 0)
        return sleep_ns < 0 ? left_ns : min64(sleep_ns, left_ns);
    worker.tidy_at_ns = 0;
    background_add(&worker.preparations, &task);
    return sleep_ns;
}

static void collect_tasks(void)
{
    eventfd_t count;
    eventfd_read(wake_fd, &count);
    background_collect(&worker.preparations);
    background_collect(&worker.tunings);
    background_collect(&worker.growths);
    background_collect(&worker.chores);
}

static void serve(void)
{
    // The default slack of 50 µs would be added to each poll of an event.
    prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
    struct pollfd watched[] = {{WORKER_SOCKET_FD, POLLIN, 0}, {wake_fd, POLLIN, 0}};
    const bool polls_device = worker.device.quirks.slow_callbacks;
    struct vigil for_command = {.brief_ns = polls_device ? POLLED_PAUSE_NS : BRIEF_PAUSE_NS},
                 for_device = {.brief_ns = BRIEF_ANSWER_NS};
    for (;;) {
        for (const Armcld__Worker__Command *command; (command = next_command());)
            obey(command);
        int64_t ns = tidy_when_due(graph_store_trim(scheduler_work(&worker.scheduler)));
        // Where the scheduler polls the device, it says for itself how often.
        if (ns && (scheduler_is_busy(&worker.scheduler) ? !polls_device && vigil_polls(&for_device)
                                                        : vigil_polls(&for_command)))
            ns = 0;
        struct timespec timeout = {(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
        if (ppoll(watched, COUNT_OF(watched), ns < 0 ? NULL : &timeout, NULL) <= 0)
            continue;
        vigil_end(&for_command);
        vigil_end(&for_device);
        if (watched[1].revents)
            collect_tasks();
        if (watched[0].revents && frame_receive(&reader, WORKER_SOCKET_FD) <= 0)
            return;
    }
}

static void finish_cache_writes(void)
{
    orders_cancel_all();
    // A cancelled setup ends when its slices in flight do.
    while (worker.preparations.open) {
        poll(&(struct pollfd){wake_fd, POLLIN, 0}, 1,
             scheduler_work(&worker.scheduler) < 0 ? -1 : 1);
        collect_tasks();
    }
    put_compiler_away();
}

int worker_main(int argc, char **argv)
{
    static const int ignored[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        signal(ignored[i], SIG_IGN);
    fcntl(WORKER_SOCKET_FD, F_SETFD, FD_CLOEXEC);
    if (argc == 4 && !strcmp(argv[2], COMPILER_ARGUMENT))
        return compiler_main(argv[3]);

#ifdef __GLIBC__
    // Else each thread that ever prepared a graph keeps a heap of its own.
    mallopt(M_ARENA_MAX, 2);
#endif
    const Armcld__Worker__Command *command;
    while (!(command = next_command()))
        if (frame_receive(&reader, WORKER_SOCKET_FD) <= 0)
            return EXIT_FAILURE;
    struct status status;
    bool started = start(command->start, &status);
    if (started) {
        send_report(command->id);
        serve();
        finish_cache_writes();
    }
    driver_cache_close(&worker.driver_cache);
    if (!started)
        send_error(command->id, &status);
    // Drivers' exit handlers are slow, and unsafe while commands are in flight.
    _exit(started ? EXIT_SUCCESS : EXIT_FAILURE);
}

int device_list(void)
{
    CLEANUP(driver_cache_close) struct driver_cache scratch = {0};
    driver_cache_open(&scratch, NULL);
    return devices_print();
}
