#include "daemon/worker/programs/compiler.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/base/files.h"
#include "daemon/base/util.h"
#include "daemon/worker/driver/discovery.h"
#include "daemon/worker/driver/lull.h"
#include "proto/worker_board.h"

enum { MAX_BUILDS = 8, BYTES_PER_BUILD = 512 << 20, HELPER_NICENESS = 5, HELPER_TIMEOUT_S = 900 };
enum { CANCEL_POLL_NS = 50000000 };

// The right to run one build.
struct seat {
    bool taken;
    uint32_t uid;
    pid_t helper; // 0 if there is none
    int socket;
};

struct applicant {
    uint32_t uid;
    TAILQ_ENTRY(applicant) link;
};

static TAILQ_HEAD(, applicant) applicants = TAILQ_HEAD_INITIALIZER(applicants);
static uint32_t latest_uid;
static struct seat seats[MAX_BUILDS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t seat_freed = PTHREAD_COND_INITIALIZER;

static bool one_at_a_time;
static pthread_mutex_t in_driver = PTHREAD_MUTEX_INITIALIZER;

void compiler_distrust_threads(void)
{
    one_at_a_time = true;
}

static pthread_mutex_t *enter_driver(void)
{
    return one_at_a_time && pthread_mutex_lock(&in_driver) == 0 ? &in_driver : NULL;
}

static void leave_driver(pthread_mutex_t *const *held)
{
    if (*held)
        pthread_mutex_unlock(*held);
}

unsigned compiler_capacity(void)
{
    cpu_set_t cores;
    int64_t count = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
    int64_t memory = size_multiply(sysconf(_SC_PHYS_PAGES), sysconf(_SC_PAGESIZE));
    return (unsigned)clamp64(min64(count, memory / BYTES_PER_BUILD), 1, MAX_BUILDS);
}

static cl_program finish_build(const struct device *device, cl_program program, const char *options,
                               struct status *status)
{
    AUTO_FREE char *all = NULL;
    cl_int error = CL_OUT_OF_HOST_MEMORY;
    if (asprintf(&all, "%s %s", device->quirks.build_options, options) < 0)
        all = NULL;
    else
        error = clBuildProgram(program, 1, &device->id, all, NULL, NULL);
    if (opencl_check(error, "build it", status))
        return program;
    size_t size = 0;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    AUTO_FREE char *log = calloc(size + 1, 1);
    if (log && size > 1 &&
        !clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL))
        status_set(status, status->code, "the driver cannot build it: %s", log);
    opencl_release_program(program);
    return NULL;
}

// Some drivers compile only when a kernel is created, and leave that work out of the binary.
static void create_kernels_once(cl_program program)
{
    cl_uint count = 0;
    clCreateKernelsInProgram(program, 0, NULL, &count);
    AUTO_FREE cl_kernel *kernels = calloc(count + 1, sizeof(cl_kernel));
    if (kernels && clCreateKernelsInProgram(program, count, kernels, NULL) == CL_SUCCESS)
        for (cl_uint i = 0; i < count; i++)
            clReleaseKernel(kernels[i]);
}

static struct binary export_binary(cl_program program)
{
    create_kernels_once(program);
    struct binary binary = {0};
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof(binary.size), &binary.size, NULL);
    binary.bytes = binary.size ? calloc(binary.size, 1) : NULL;
    if (binary.bytes &&
        !clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(binary.bytes), &binary.bytes, NULL))
        return binary;
    free(binary.bytes);
    return (struct binary){0};
}

static cl_program build_here(const struct device *device, const char *source, const char *options,
                             struct binary *binary, struct status *status)
{
    CLEANUP(leave_driver) pthread_mutex_t *const held __attribute__((unused)) = enter_driver();
    cl_int error;
    cl_program program =
        opencl_track(clCreateProgramWithSource(device->context, 1, &source, NULL, &error));
    if (!opencl_check(error, "create it", status))
        return NULL;
    program = finish_build(device, program, options, status);
    if (program)
        *binary = export_binary(program);
    return program;
}

cl_program compiler_load(const struct device *device, struct binary binary, const char *options,
                         struct status *status)
{
    lull_await();
    CLEANUP(leave_driver) pthread_mutex_t *const held __attribute__((unused)) = enter_driver();
    cl_int error;
    const unsigned char *bytes = binary.bytes;
    cl_program program = opencl_track(clCreateProgramWithBinary(
        device->context, 1, &device->id, &binary.size, &bytes, NULL, &error));
    if (!opencl_check(error, "load its binary", status))
        return NULL;
    return finish_build(device, program, options, status);
}

// The helper receives the source and the options, and sends a status and the binary.
static bool send_block(int socket, const void *data, size_t size)
{
    return write_all(socket, &size, sizeof(size)) && write_all(socket, data, size);
}

// A zero byte follows the block.
static void *receive_block(int socket, size_t *size)
{
    void *block = read_all(socket, size, sizeof(*size)) ? calloc(*size + 1, 1) : NULL;
    if (block && read_all(socket, block, *size))
        return block;
    free(block);
    return NULL;
}

static bool serve_build(struct device *device, const char *selector)
{
    size_t size;
    AUTO_FREE char *source = receive_block(WORKER_SOCKET_FD, &size);
    AUTO_FREE char *options = receive_block(WORKER_SOCKET_FD, &size);
    if (!source || !options)
        return false;
    struct status status = {0};
    struct binary binary = {0};
    alarm(HELPER_TIMEOUT_S);
    if (device->context || device_open(device, selector, &status))
        opencl_release_program(build_here(device, source, options, &binary, &status));
    alarm(0);
    bool sent = write_all(WORKER_SOCKET_FD, &status, sizeof(status)) &&
                send_block(WORKER_SOCKET_FD, binary.bytes, binary.size);
    free(binary.bytes);
    return sent;
}

int compiler_main(const char *selector)
{
    prctl(PR_SET_NAME, "armcld-compiler");
    // That signal would come when the thread that started the helper ends.
    prctl(PR_SET_PDEATHSIG, 0);
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + HELPER_NICENESS);
    struct device device = {0};
    while (serve_build(&device, selector))
        continue;
    _exit(EXIT_SUCCESS); // nothing needs the compiler's slow teardown
}

static bool start_helper(struct seat *seat, const struct device *device)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return false;
    char index[16];
    snprintf(index, sizeof(index), "%u", device->index);
    char *argv[] = {"armcld", WORKER_ARGUMENT, COMPILER_ARGUMENT, index, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, sockets[1], WORKER_SOCKET_FD);
    int error = posix_spawn(&seat->helper, "/proc/self/exe", &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(sockets[1]);
    seat->socket = sockets[0];
    if (error) {
        close(sockets[0]);
        seat->helper = 0;
    }
    return !error;
}

static void end_helper(struct seat *seat)
{
    close(seat->socket);
    kill(seat->helper, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(seat->helper, NULL, 0));
    seat->helper = 0;
}

// False if the helper died.
static bool ask_helper(struct seat *seat, const char *source, const char *options,
                       struct binary *binary, struct status *status)
{
    if (send_block(seat->socket, source, strlen(source)) &&
        send_block(seat->socket, options, strlen(options)) &&
        read_all(seat->socket, status, sizeof(*status)) &&
        (binary->bytes = receive_block(seat->socket, &binary->size)))
        return true;
    end_helper(seat);
    return false;
}

static cl_program build_in_helper(struct seat *seat, const struct device *device,
                                  const char *source, const char *options, struct binary *binary,
                                  struct status *status)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        if (!seat->helper && !start_helper(seat, device))
            return build_here(device, source, options, binary, status);
        if (ask_helper(seat, source, options, binary, status))
            return status->code ? NULL : compiler_load(device, *binary, options, status);
    }
    status_set(status, STATUS_INTERNAL, "the driver's compiler crashed on it, twice");
    return NULL;
}

bool builder_wait(struct builder builder, pthread_cond_t *condition, pthread_mutex_t *mutex,
                  struct status *status)
{
    const uint64_t until_ns = monotonic_ns() + CANCEL_POLL_NS;
    pthread_cond_clockwait(
        condition, mutex, CLOCK_MONOTONIC,
        &(struct timespec){(time_t)(until_ns / 1000000000), (long)(until_ns % 1000000000)});
    return !*builder.cancelled || status_fail(status, STATUS_CANCELLED, "preparing was cancelled");
}

static unsigned seats_of(uint32_t uid)
{
    unsigned count = 0;
    for (const struct seat *seat = seats; seat < seats + MAX_BUILDS; seat++)
        count += seat->taken && seat->uid == uid;
    return count;
}

// Among equals, one who did not have the latest seat, and then the first to come.
static const struct applicant *next_applicant(void)
{
    const struct applicant *best = NULL, *other;
    unsigned least = UINT_MAX;
    TAILQ_FOREACH (other, &applicants, link) {
        const unsigned had = 2 * seats_of(other->uid) + (other->uid == latest_uid);
        best = had < least ? other : best;
        least = had < least ? had : least;
    }
    return best;
}

static struct seat *free_seat(void)
{
    const unsigned capacity = compiler_capacity();
    for (struct seat *seat = seats; seat < seats + capacity; seat++)
        if (!seat->taken)
            return seat;
    return NULL;
}

// NULL if the builder is cancelled meanwhile.
static struct seat *take_seat(struct builder builder, struct status *status)
{
    struct applicant self = {.uid = builder.uid};
    struct seat *seat;
    pthread_mutex_lock(&lock);
    TAILQ_INSERT_TAIL(&applicants, &self, link);
    while (!(seat = next_applicant() == &self ? free_seat() : NULL) &&
           builder_wait(builder, &seat_freed, &lock, status))
        continue;
    TAILQ_REMOVE(&applicants, &self, link);
    if (seat) {
        seat->taken = true;
        seat->uid = latest_uid = builder.uid;
    }
    pthread_cond_broadcast(&seat_freed);
    pthread_mutex_unlock(&lock);
    return seat;
}

cl_program compiler_build(const struct device *device, const char *source, const char *options,
                          struct builder builder, struct binary *binary, struct status *status)
{
    struct seat *seat = take_seat(builder, status);
    if (!seat)
        return NULL;
    cl_program program = device->quirks.compiler_stalls_runs
                             ? build_in_helper(seat, device, source, options, binary, status)
                             : build_here(device, source, options, binary, status);
    pthread_mutex_lock(&lock);
    seat->taken = false;
    pthread_cond_broadcast(&seat_freed);
    pthread_mutex_unlock(&lock);
    return program;
}

void compiler_retire_helpers(void)
{
    pthread_mutex_lock(&lock);
    for (struct seat *seat = seats; seat < seats + MAX_BUILDS; seat++)
        if (!seat->taken && seat->helper)
            end_helper(seat);
    pthread_mutex_unlock(&lock);
}
