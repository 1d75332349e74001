// Scenarios for libarmcld, one for each invocation, against the daemon in $ARMCLD_SOCKET.
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/lib/armcld.h"

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == ARMCLD_OK)
#define FAILS(call, code, words)                                                                   \
    EXPECT((call) == ARMCLD_ERROR_##code && strstr(armcld_last_error(), words))

static armcld_client *client;
static pid_t daemon_pid;

static void expect(bool holds, const char *condition, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: %s\nlast error: %s\n", line, condition, armcld_last_error());
    exit(EXIT_FAILURE);
}

static armcld_graph *reversing_graph(int64_t size)
{
    armcld_graph *graph = armcld_graph_new();
    armcld_tensor *input = armcld_graph_input(graph, "x", ARMCLD_U8, 1, &size);
    armcld_op_strided_slice(graph, input, armcld_graph_output(graph, "y", ARMCLD_U8), 1,
                            (int64_t[]){-1}, (int64_t[]){-size - 1}, (int64_t[]){-1});
    return graph;
}

// The run alone keeps the model alive.
static armcld_run *reversing_run(int64_t size)
{
    armcld_graph *graph = reversing_graph(size);
    armcld_model *model;
    armcld_run *run;
    OK(armcld_prepare(client, graph, &model));
    OK(armcld_run_new(model, &run));
    armcld_model_free(model);
    armcld_graph_free(graph);
    return run;
}

static void fill(uint8_t *bytes, size_t size, size_t seed)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)((i + seed) % 251);
}

static void expect_reversed(const armcld_run *run, size_t size, size_t seed)
{
    const armcld_tensor *output = armcld_run_output(run, 0);
    EXPECT(output && armcld_tensor_bytes(output) == size);
    const uint8_t *bytes = armcld_tensor_data(output);
    for (size_t i = 0; i < size; i++)
        EXPECT(bytes[size - 1 - i] == (i + seed) % 251);
}

static uint64_t status_number(const char *path)
{
    armcld_status *status;
    OK(armcld_status_get(client, &status));
    const uint64_t number = armcld_status_number(status, path);
    armcld_status_free(status);
    return number;
}

// Far more is sent, and comes back, than the socket and the daemon will buffer.
static void test_pipeline(void)
{
    enum { SIZE = 3000001, RUNS = 16 };
    static uint8_t input[SIZE];
    armcld_run *runs[RUNS];
    for (size_t i = 0; i < RUNS; i++)
        runs[i] = reversing_run(SIZE);
    for (size_t i = 0; i < RUNS; i++) {
        fill(input, SIZE, i);
        OK(armcld_run_set_input(runs[i], 0, input, SIZE));
        armcld_run_set_user_data(runs[i], &runs[i]);
        OK(armcld_run_start(runs[i]));
    }
    for (size_t finished = 0; finished < RUNS;) {
        struct pollfd watch = {armcld_fd(client), armcld_events(client), 0};
        EXPECT(poll(&watch, 1, -1) == 1);
        OK(armcld_process(client));
        for (armcld_run *run; (run = armcld_next_finished(client)); finished++) {
            OK(armcld_run_wait(run, 0));
            expect_reversed(run, SIZE, (size_t)((armcld_run **)armcld_run_user_data(run) - runs));
        }
    }
    for (size_t i = 0; i < RUNS; i++)
        OK(armcld_run_start(runs[i]));
    for (size_t i = RUNS; i-- > 0;) {
        OK(armcld_run_wait(runs[i], ARMCLD_FOREVER));
        expect_reversed(runs[i], SIZE, RUNS - 1);
        armcld_run_free(runs[i]);
    }
    EXPECT(!armcld_next_finished(client));
}

static void test_regions(void)
{
    armcld_run *run = reversing_run(4096);
    armcld_region *region, *refused;
    OK(armcld_region_new(client, 8192, &region));
    FAILS(armcld_run_set_input_region(run, 0, region, 4097), REGION, "4097");
    FAILS(armcld_run_set_input_region(run, 0, region, SIZE_MAX), REGION, "8192");
    OK(armcld_run_set_input_region(run, 0, region, 4096));
    OK(armcld_run_set_output_region(run, 0, region, 0));
    uint8_t *memory = armcld_region_data(region);
    armcld_region_free(region);
    fill(memory + 4096, 4096, 7);
    OK(armcld_run_execute(run));
    EXPECT(armcld_tensor_data(armcld_run_output(run, 0)) == memory);
    expect_reversed(run, 4096, 7);

    OK(armcld_run_set_output_region(run, 0, NULL, 0));
    fill(memory + 4096, 4096, 9);
    OK(armcld_run_execute(run));
    expect_reversed(run, 4096, 9);
    armcld_run_free(run);

    const int unsealed = memfd_create("unsealed", MFD_ALLOW_SEALING);
    EXPECT(ftruncate(unsealed, 4096) == 0);
    FAILS(armcld_region_from_fd(client, unsealed, &refused), REGION, "SHRINK");
    close(unsealed);
    FAILS(armcld_region_from_fd(client, unsealed, &refused), REGION, "descriptor");
    EXPECT(status_number("pid") == (uint64_t)daemon_pid);
}

static void test_mistakes(void)
{
    armcld_graph *graph = armcld_graph_new();
    armcld_node_set_layout(armcld_graph_node(graph, "relu"), ARMCLD_NCHW);
    armcld_node_set_int(armcld_graph_node(graph, "no_such_op"), "axis", 1);
    FAILS(armcld_validate(client, graph, NULL), PARAM, "layout");
    armcld_graph_free(graph);
    graph = armcld_graph_from_file(ARMCLD_FORMAT_TFLITE, "no/such.tflite");
    FAILS(armcld_validate(client, graph, NULL), FILE, "no/such.tflite");
    armcld_graph_free(graph);

    graph = reversing_graph(4);
    const void *bytes;
    size_t size;
    OK(armcld_graph_serialize(graph, &bytes, &size));
    armcld_graph *copy = armcld_graph_from_bytes(ARMCLD_FORMAT_GRAPH, bytes, size);
    armcld_graph_free(graph);
    armcld_model *model;
    armcld_run *run;
    OK(armcld_validate(client, copy, &model));
    EXPECT(armcld_tensor_dims(armcld_model_output(model, 0))[0] == 4);
    EXPECT(strcmp(armcld_model_operator(model, 0, NULL), "strided_slice") == 0);
    FAILS(armcld_run_new(model, &run), USAGE, "prepared");
    armcld_model_free(model);
    armcld_graph_free(copy);

    run = reversing_run(4);
    FAILS(armcld_run_wait(run, 0), USAGE, "not been started");
    FAILS(armcld_run_start(run), USAGE, "'x'");
    FAILS(armcld_run_set_input(run, 0, "abc", 3), INPUT_SHAPE, "4 bytes");
    FAILS(armcld_run_set_input(run, 1, "abc", 4), USAGE, "no input 1");
    OK(armcld_run_set_input(run, 0, "abc", 4));
    OK(armcld_run_start(run));
    FAILS(armcld_run_start(run), USAGE, "in flight");
    armcld_disconnect(client);
    client = NULL;
    FAILS(armcld_run_wait(run, ARMCLD_FOREVER), CONNECTION, "disconnected");
    armcld_run_free(run);
}

static void test_status(void)
{
    armcld_status *status;
    OK(armcld_status_get(client, &status));
    EXPECT(armcld_status_number(status, "pid") == (uint64_t)daemon_pid);
    EXPECT(armcld_status_number(status, "limits") > 0);
    EXPECT(*armcld_status_text(status, "limits.0.name"));
    const char *const unknown[] = {"",          "nothing", "limits.9999.name", "limits.x.name",
                                   "version.x", "pid"};
    for (size_t i = 0; i < sizeof unknown / sizeof *unknown; i++)
        EXPECT(!armcld_status_text(status, unknown[i]));
    armcld_status_free(status);
}

// A stopped daemon shows timeouts, and lets requests pile up in a known order.
static void test_timeouts(void)
{
    uint8_t input[64];
    fill(input, sizeof input, 0);
    armcld_run *run = reversing_run(sizeof input), *dropped = reversing_run(sizeof input);
    OK(armcld_run_set_input(run, 0, input, sizeof input));
    OK(armcld_run_set_input(dropped, 0, input, sizeof input));
    armcld_graph *graph = reversing_graph(5);
    armcld_model *model;
    armcld_client *second;

    kill(daemon_pid, SIGSTOP);
    armcld_set_timeout(client, 50);
    FAILS(armcld_connect_with(NULL, ARMCLD_PRIORITY_LOW, 50, &second), TIMEOUT, "50 ms");
    FAILS(armcld_run_execute(run), TIMEOUT, "50 ms");
    FAILS(armcld_prepare(client, graph, &model), TIMEOUT, "50 ms");
    OK(armcld_run_start(dropped));
    OK(armcld_run_cancel(dropped));
    kill(daemon_pid, SIGCONT);

    armcld_set_timeout(client, ARMCLD_FOREVER);
    OK(armcld_run_wait(run, ARMCLD_FOREVER));
    expect_reversed(run, sizeof input, 0);
    const armcld_error outcome = armcld_run_wait(dropped, ARMCLD_FOREVER);
    EXPECT(outcome == ARMCLD_OK || outcome == ARMCLD_ERROR_CANCELLED);
    armcld_run_set_deadline(run, 1);
    FAILS(armcld_run_execute(run), DEADLINE, "");
    EXPECT(!armcld_run_output(run, 0));

    // Nothing stays behind in the daemon, not even the prepare that was given up.
    armcld_run_free(run);
    armcld_run_free(dropped);
    armcld_graph_free(graph);
    while (status_number("graphs"))
        usleep(1000);
}

// Writing to the dead daemon must not raise SIGPIPE.
static void test_daemon_dies(void)
{
    armcld_run *run = reversing_run(4);
    OK(armcld_run_set_input(run, 0, "abc", 4));
    kill(daemon_pid, SIGKILL);
    EXPECT(poll(&(struct pollfd){armcld_fd(client), POLLIN, 0}, 1, -1) == 1);
    FAILS(armcld_run_execute(run), CONNECTION, "closed");
    FAILS(armcld_run_start(run), CONNECTION, "closed");
    armcld_run_free(run);
}

// The parent's result waits in the socket, where the child could take it.
static void test_fork(void)
{
    uint8_t input[64];
    fill(input, sizeof input, 0);
    armcld_run *run = reversing_run(sizeof input), *idle = reversing_run(sizeof input);
    armcld_region *region;
    OK(armcld_region_new(client, sizeof input, &region));
    OK(armcld_run_set_output_region(idle, 0, region, 0));
    OK(armcld_run_set_input(run, 0, input, sizeof input));
    OK(armcld_run_set_input(idle, 0, input, sizeof input));
    OK(armcld_run_start(run));
    EXPECT(poll(&(struct pollfd){armcld_fd(client), POLLIN, 0}, 1, -1) == 1);

    enum { WAIT, START, PROCESS, CANCEL, ONLY_FREE };
    for (int first = WAIT; first <= ONLY_FREE; first++) {
        const pid_t child = fork();
        if (child == 0) {
            if (first == WAIT)
                FAILS(armcld_run_wait(run, ARMCLD_FOREVER), CONNECTION, "fork");
            if (first == START)
                FAILS(armcld_run_start(idle), CONNECTION, "fork");
            if (first == PROCESS)
                FAILS(armcld_process(client), CONNECTION, "fork");
            if (first == CANCEL)
                FAILS(armcld_run_cancel(run), CONNECTION, "fork");
            armcld_run_free(run);
            armcld_run_free(idle);
            armcld_region_free(region);
            armcld_disconnect(client);
            OK(armcld_connect(NULL, &client));
            _exit(EXIT_SUCCESS);
        }
        int status;
        EXPECT(waitpid(child, &status, 0) == child && status == 0);
    }
    OK(armcld_run_wait(run, ARMCLD_FOREVER));
    expect_reversed(run, sizeof input, 0);
    OK(armcld_run_execute(idle));
    expect_reversed(idle, sizeof input, 0);
    armcld_run_free(run);
    armcld_run_free(idle);
    armcld_region_free(region);
}

static void ask_for(const char *action)
{
    EXPECT(puts(action) >= 0 && fflush(stdout) == 0 && getchar() == '\n');
}

static void test_reconnect(void)
{
    enum { SIZE = 4096 };
    armcld_run *earlier = reversing_run(SIZE + 1);
    armcld_set_reconnect(client, true);
    armcld_run *run = reversing_run(SIZE);
    armcld_region *region;
    OK(armcld_region_new(client, SIZE, &region));
    OK(armcld_run_set_input_region(run, 0, region, 0));
    const int fd = armcld_fd(client);
    for (int round = 0; round < 2; round++) {
        ask_for("stop");
        if (round)
            FAILS(armcld_run_execute(run), CONNECTION, "no daemon listens");
        ask_for("start");
        fill(armcld_region_data(region), SIZE, round);
        OK(armcld_run_execute(run));
        expect_reversed(run, SIZE, round);
    }
    EXPECT(armcld_fd(client) == fd);
    FAILS(armcld_run_start(earlier), UNKNOWN_HANDLE, "before armcld_set_reconnect");
    // Its handle was the one that the other model has now.
    armcld_run_free(earlier);
    OK(armcld_run_execute(run));
    armcld_run_free(run);
    armcld_region_free(region);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*function)(void);
    } scenarios[] = {{"pipeline", test_pipeline}, {"regions", test_regions},
                     {"mistakes", test_mistakes}, {"status", test_status},
                     {"timeouts", test_timeouts}, {"daemon_dies", test_daemon_dies},
                     {"fork", test_fork},         {"reconnect", test_reconnect}};
    EXPECT(argc == 3);
    daemon_pid = (pid_t)strtol(argv[2], NULL, 10);
    EXPECT(daemon_pid > 1);
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            OK(armcld_connect(NULL, &client));
            scenarios[i].function();
            armcld_disconnect(client);
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}
