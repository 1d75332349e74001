// The command `bench`. Each client is a thread with a connection of its own.
#include "client/cli/bench.h"

#include <math.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

#include "client/cli/profile.h"
#include "client/cli/request.h"
#include "client/cli/request_file.h"
#include "client/cli/session.h"
#include "client/cli/tensor_json.h"
#include "client/cli/text.h"

enum {
    MAX_CLIENTS = 1024,
    MAX_RUNS = 100000000,
    WARM_UP_RUNS = 3,
    PROFILE_RUNS = 20,
    TENSOR_ALIGNMENT = 4096
};

struct runner {
    const struct options *options;
    pthread_t thread;
    armcld_client *client;
    armcld_model *model;
    armcld_run *run;
    double start_s;
    double *latency_us, *device_us; // room for every run
    size_t timed, failed;
    struct problem problem;
};

struct bench {
    const struct options *options;
    struct runner *runners;
    struct arrays random_inputs;
    double *latency_us, *device_us;
    size_t timed, failed;
    double prepare_s, elapsed_s;
};

static void bench_free(struct bench *bench)
{
    for (long i = 0; i < bench->options->clients; i++) {
        armcld_run_free(bench->runners[i].run);
        armcld_model_free(bench->runners[i].model);
        armcld_disconnect(bench->runners[i].client);
    }
    arrays_free(&bench->random_inputs);
    free(bench->runners);
    free(bench->latency_us);
    free(bench->device_us);
}

static size_t slot_bytes(const armcld_tensor *tensor)
{
    return (armcld_tensor_bytes(tensor) + TENSOR_ALIGNMENT - 1) / TENSOR_ALIGNMENT *
           TENSOR_ALIGNMENT;
}

// Inputs and outputs get a region each: some drivers cannot read and write one import at once.
static bool runner_share(struct runner *runner, const struct array *inputs)
{
    const armcld_tensor *(*const tensor_at)(const armcld_model *, size_t) =
        inputs ? armcld_model_input : armcld_model_output;
    const armcld_tensor *tensor;
    size_t size = 0;
    for (size_t i = 0; (tensor = tensor_at(runner->model, i)); i++)
        size += slot_bytes(tensor);
    armcld_region *region;
    bool bound = check(armcld_region_new(runner->client, size, &region));
    for (size_t i = 0, offset = 0; bound && (tensor = tensor_at(runner->model, i)); i++) {
        if (inputs)
            memcpy((char *)armcld_region_data(region) + offset, inputs[i].data,
                   array_bytes(&inputs[i]));
        bound = check((inputs ? armcld_run_set_input_region
                              : armcld_run_set_output_region)(runner->run, i, region, offset));
        offset += slot_bytes(tensor);
    }
    armcld_region_free(region);
    return bound;
}

static bool runner_bind(struct runner *runner, const struct array *inputs)
{
    if (!check(armcld_run_new(runner->model, &runner->run)))
        return false;
    if (runner->options->send_inline)
        return session_set_inputs(runner->model, runner->run, inputs);
    return runner_share(runner, inputs) && runner_share(runner, NULL);
}

// A lost device is counted, and is no reason to stop. `ran` tells whether there is a result.
static bool runner_execute(struct runner *runner, bool *ran)
{
    const armcld_error error = armcld_run_execute(runner->run);
    *ran = error == ARMCLD_OK;
    runner->failed += error == ARMCLD_ERROR_DEVICE_LOST;
    return error == ARMCLD_ERROR_DEVICE_LOST || check(error);
}

static void *runner_main(void *argument)
{
    struct runner *runner = argument;
    const struct options *options = runner->options;
    double due = runner->start_s;
    for (long i = 0; i < options->runs; i++) {
        if (options->rate > 0) {
            sleep_until(due);
            // A late run moves the schedule, so that no burst follows it.
            due = fmax(due + 1 / options->rate, now_s());
        }
        bool ran;
        const double start = now_s();
        if (!runner_execute(runner, &ran)) {
            runner->problem = problem;
            break;
        }
        if (ran) {
            runner->latency_us[runner->timed] = (now_s() - start) * 1e6;
            runner->device_us[runner->timed++] = (double)armcld_run_device_ns(runner->run) / 1e3;
        }
    }
    return NULL;
}

// NULL inputs are random.
static bool bench_set_up(struct bench *bench, armcld_graph *graph, const struct array *inputs)
{
    const struct options *options = bench->options;
    session_configure(options, graph);
    for (long i = 0; i < options->clients; i++) {
        struct runner *runner = &bench->runners[i];
        runner->options = options;
        runner->latency_us = bench->latency_us + i * options->runs;
        runner->device_us = bench->device_us + i * options->runs;
        if (!session_connect(options, &runner->client))
            return false;
        const double start = now_s();
        if (!session_prepare_model(options, runner->client, graph, &runner->model))
            return false;
        if (i == 0)
            bench->prepare_s = now_s() - start;
        if (!inputs) {
            bench->random_inputs = session_random_inputs(runner->model);
            inputs = bench->random_inputs.items;
        }
        if (!runner_bind(runner, inputs))
            return false;
        bool ran;
        for (int run = 0; run < (i == 0 ? WARM_UP_RUNS : 1); run++)
            if (!runner_execute(runner, &ran))
                return false;
    }
    return true;
}

static bool bench_measure(struct bench *bench)
{
    const struct options *options = bench->options;
    const double start = now_s();
    long started = 0;
    for (; started < options->clients; started++) {
        struct runner *runner = &bench->runners[started];
        // Paced clients are spread over the period, like unrelated cameras.
        runner->start_s =
            start +
            (options->rate > 0 ? (double)started / (double)options->clients / options->rate : 0);
        if (pthread_create(&runner->thread, NULL, runner_main, runner) != 0)
            break;
    }
    bool done = started == options->clients ||
                fail(ARMCLD_ERROR_LIMIT, "cannot start a thread for client %ld", started + 1);
    for (long i = 0; i < started; i++)
        pthread_join(bench->runners[i].thread, NULL);
    bench->elapsed_s =
        fmax(now_s() - start, options->rate > 0 ? (double)options->runs / options->rate : 0);

    for (long i = 0; i < started; i++) {
        const struct runner *runner = &bench->runners[i];
        memmove(bench->latency_us + bench->timed, runner->latency_us,
                runner->timed * sizeof(double));
        memmove(bench->device_us + bench->timed, runner->device_us, runner->timed * sizeof(double));
        bench->timed += runner->timed;
        bench->failed += runner->failed;
        if (runner->problem.code)
            done = fail(runner->problem.code, "%s", runner->problem.message);
    }
    return done && (bench->timed || fail(ARMCLD_ERROR_DEVICE_LOST,
                                         "the device was lost in all %zu runs", bench->failed));
}

// Profiling slows a run, so it has runs of its own.
static bool bench_profile(struct bench *bench, json_t *profile)
{
    struct runner *runner = &bench->runners[0];
    armcld_run_set_profiling(runner->run, true);
    for (long i = 0, added = 0; i < PROFILE_RUNS && i < bench->options->runs; i++) {
        bool ran;
        if (!runner_execute(runner, &ran))
            return false;
        if (ran)
            profile_add(profile, runner->run, added++);
    }
    return true;
}

static int compare_reals(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static double rounded(double value)
{
    return round(value * 1e3) / 1e3;
}

// By nearest rank.
static double percentile(const double *sorted, size_t count, double percent)
{
    return rounded(sorted[(size_t)fmax(ceil(percent * (double)count / 100) - 1, 0)]);
}

static json_t *bench_report(struct bench *bench, json_t *name, const char *device)
{
    const struct options *options = bench->options;
    const size_t count = bench->timed;
    qsort(bench->latency_us, count, sizeof(double), compare_reals);
    qsort(bench->device_us, count, sizeof(double), compare_reals);
    const armcld_model *model = bench->runners[0].model;
    json_t *report = json_pack(
        "{sO? so ss ss si sI sI}", "name", name, "device", text_to_json(device), "transport",
        options->send_inline ? "inline" : "shared memory", "priority",
        priority_name(options->priority), "clients", (int)options->clients, "runs",
        (json_int_t)options->runs * options->clients, "failed_runs", (json_int_t)bench->failed);
    const struct {
        const char *key;
        double value;
    } figures[] = {
        {"min_us", percentile(bench->latency_us, count, 0)},
        {"p50_us", percentile(bench->latency_us, count, 50)},
        {"p99_us", percentile(bench->latency_us, count, 99)},
        {"max_us", percentile(bench->latency_us, count, 100)},
        {"throughput_per_s", rounded((double)count / bench->elapsed_s)},
        {"device_us", percentile(bench->device_us, count, 50)},
        {"prepare_ms", rounded(bench->prepare_s * 1e3)},
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        json_object_set_new(report, figures[i].key, json_real(figures[i].value));
    json_t *variants = json_array();
    for (size_t i = 0; armcld_model_variant(model, i); i++)
        json_array_append_new(variants, text_to_json(armcld_model_variant(model, i)));
    json_object_update_new(report, json_pack("{so sb si si sI}", "variants", variants, "tuned",
                                             armcld_model_is_tuned(model), "programs",
                                             (int)armcld_model_programs(model), "dispatches",
                                             (int)armcld_model_dispatches(model), "device_bytes",
                                             (json_int_t)armcld_model_device_bytes(model)));
    return report;
}

static void print_report(const json_t *report)
{
#define NUMBER(key) json_number_value(json_object_get(report, key))
#define TEXT(key) json_string_value(json_object_get(report, key))
    text_print(stdout, TEXT("name") ? TEXT("name") : "request", 0);
    printf("\n  device       %s\n", TEXT("device"));
    printf("  runs         %.0f, of which %.0f failed; clients %.0f, %s priority, %s\n",
           NUMBER("runs"), NUMBER("failed_runs"), NUMBER("clients"), TEXT("priority"),
           TEXT("transport"));
    printf("  latency      p50 %.1f us, p99 %.1f us, min %.1f us, max %.1f us\n", NUMBER("p50_us"),
           NUMBER("p99_us"), NUMBER("min_us"), NUMBER("max_us"));
    printf("  throughput   %.1f runs/s\n", NUMBER("throughput_per_s"));
    printf("  device time  p50 %.1f us, in %.0f dispatches\n", NUMBER("device_us"),
           NUMBER("dispatches"));
    printf("  prepare      %.1f ms, %.0f programs, %s on the device\n", NUMBER("prepare_ms"),
           NUMBER("programs"), size_text((uint64_t)NUMBER("device_bytes")).text);
#undef NUMBER
#undef TEXT
    const json_t *variants = json_object_get(report, "variants");
    const char *title = json_is_true(json_object_get(report, "tuned")) ? "tuned to" : "variants";
    for (size_t i = 0; i < json_array_size(variants); i++)
        printf("  %-12s %s\n", i ? "" : title, json_string_value(json_array_get(variants, i)));
    if (json_object_get(report, "profile"))
        profile_print(json_object_get(report, "profile"));
}

json_t *bench_run(const struct options *options, json_t *name, armcld_graph **graph,
                  const struct array *inputs)
{
    const size_t runs = (size_t)options->runs * (size_t)options->clients;
    CLEANUP(bench_free)
    struct bench bench = {
        .options = options,
        .runners = allocate((size_t)options->clients, sizeof *bench.runners),
        .latency_us = allocate(runs, sizeof(double)),
        .device_us = allocate(runs, sizeof(double)),
    };
    AUTO_FREE char *device = NULL;
    json_auto_t *profile = json_array();
    const bool is_set_up = bench_set_up(&bench, *graph, inputs);
    armcld_graph_free(*graph);
    *graph = NULL;
    if (!is_set_up || !session_device_name(bench.runners[0].client, &device) ||
        !bench_measure(&bench) || (options->profile && !bench_profile(&bench, profile)))
        return NULL;

    json_t *report = bench_report(&bench, name, device);
    if (options->profile)
        json_object_set(report, "profile", profile);
    return report;
}

static bool bench_graph(const struct options *options, json_t *name, armcld_graph **graph,
                        const struct array *inputs)
{
    json_auto_t *report = bench_run(options, name, graph, inputs);
    if (!report)
        return false;
    if (options->json) {
        json_print(json_incref(report));
        putchar('\n');
    } else {
        print_report(report);
    }
    return true;
}

static void report_failure(const struct options *options, json_t *name)
{
    if (options->json) {
        json_print(json_pack("{sO? so}", "name", name, "error", json_problem()));
        putchar('\n');
    }
    if (json_is_string(name))
        problem_prefix("%s", json_string_value(name));
    problem_print();
}

static bool bench_requests(const struct options *options, const struct file *file)
{
    CLEANUP(request_file_close) struct request_file requests = {0};
    if (!request_file_open(&requests, file, options->arguments[0]))
        return false;
    if (options->batch || options->input_shapes.count)
        return fail(ARMCLD_ERROR_USAGE, "%s is for models; a request gives its own shapes",
                    options->batch ? "--batch" : "--input-shape");
    bool all_done = true;
    for (json_t *next; request_file_next(&requests, &next); fflush(stdout)) {
        json_auto_t *json = next;
        json_t *name = json_member(json, "name");
        CLEANUP(request_free) struct request request = {0};
        if (!json || !request_build(&request, json, requests.folder, MISSING_IS_RANDOM) ||
            !request_check_data(&request) ||
            !bench_graph(options, name, &request.graph, request.inputs.items)) {
            report_failure(options, name);
            all_done = false;
        }
    }
    problem.code = ARMCLD_OK;
    return all_done;
}

bool command_bench(const struct options *options)
{
    if (options->clients > MAX_CLIENTS || options->runs > MAX_RUNS / options->clients)
        return fail(ARMCLD_ERROR_LIMIT,
                    "%ld clients of %ld runs; the limits are %d clients and %d runs in all",
                    options->clients, options->runs, MAX_CLIENTS, MAX_RUNS);
    const char *path = options->arguments[0];
    CLEANUP(file_free) struct file file = {0};
    struct stat about;
    const bool exists = stat(path, &about) == 0, is_named = !exists && *path == '@';
    if (!is_named && !file_read(&file, path))
        return false;
    const char *text = is_named ? NULL : file_text(&file),
               *extension = is_named ? NULL : strrchr(path, '.');
    if ((text && strchr("{[", text[strspn(text, " \t\r\n")])) ||
        (extension && strcasestr(extension, ".json")))
        return bench_requests(options, &file);

    // A pipe cannot be read again, and only a path leads to external weights.
    CLEANUP(graph_close)
    armcld_graph *graph = is_named || (exists && S_ISREG(about.st_mode) && strcmp(path, "-") != 0)
                              ? armcld_graph_from_file(ARMCLD_FORMAT_MODEL, path)
                              : armcld_graph_from_bytes(ARMCLD_FORMAT_MODEL, file.bytes, file.size);
    file_free(&file);
    json_auto_t *name = text_to_json(path);
    if (bench_graph(options, name, &graph, NULL))
        return true;
    report_failure(options, name);
    problem.code = ARMCLD_OK;
    return false;
}
