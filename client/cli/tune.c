// The command `tune`.
#include <unistd.h>

#include "client/cli/session.h"
#include "client/cli/text.h"

static void tuning_close(armcld_tuning **tuning)
{
    armcld_tuning_free(*tuning);
}

struct trial {
    const char *variant, *fault; // the fault is empty unless the variant was discarded
    json_int_t nodes, wins;
    double us, untuned_us;
};

static struct trial trial_at(const armcld_tuning *tuning, size_t index)
{
    char path[64];
#define FIELD(name) (snprintf(path, sizeof path, "trials.%zu." name, index), path)
    struct trial trial;
    trial.variant = armcld_tuning_text(tuning, FIELD("variant"));
    trial.fault = armcld_tuning_text(tuning, FIELD("fault"));
    trial.nodes = (json_int_t)armcld_tuning_number(tuning, FIELD("nodes"));
    trial.wins = (json_int_t)armcld_tuning_number(tuning, FIELD("wins"));
    trial.us = (double)armcld_tuning_number(tuning, FIELD("device_ns")) / 1e3;
    trial.untuned_us = (double)armcld_tuning_number(tuning, FIELD("untuned_ns")) / 1e3;
    return trial;
}

static double total_us(const armcld_tuning *tuning, const char *field)
{
    return (double)armcld_tuning_number(tuning, field) / 1e3;
}

static void print_json(const armcld_tuning *tuning, const char *device)
{
    json_t *trials = json_array();
    for (size_t i = 0; i < armcld_tuning_number(tuning, "trials"); i++) {
        const struct trial trial = trial_at(tuning, i);
        json_array_append_new(trials, json_pack("{so sI sI sf sf so?}", "variant",
                                                text_to_json(trial.variant), "nodes", trial.nodes,
                                                "wins", trial.wins, "device_us", trial.us,
                                                "untuned_us", trial.untuned_us, "fault",
                                                *trial.fault ? text_to_json(trial.fault) : NULL));
    }
    json_print(json_pack("{so sf sf so}", "device", text_to_json(device), "untuned_us",
                         total_us(tuning, "untuned_ns"), "tuned_us", total_us(tuning, "tuned_ns"),
                         "trials", trials));
    putchar('\n');
}

static void print_table(const armcld_tuning *tuning, const char *device)
{
    text_print(stdout, device, 0);
    putchar('\n');
    const size_t count = armcld_tuning_number(tuning, "trials");
    if (count)
        printf("%-26s%6s%12s%12s%6s\n", "variant", "nodes", "us", "untuned us", "wins");
    for (size_t i = 0; i < count; i++) {
        const struct trial trial = trial_at(tuning, i);
        text_print(stdout, trial.variant, 26);
        if (*trial.fault) {
            fputs("discarded: ", stdout);
            text_print(stdout, trial.fault, 0);
        } else {
            printf("%6lld%12.1f%12.1f%6lld", trial.nodes, trial.us, trial.untuned_us, trial.wins);
        }
        putchar('\n');
    }
    const double untuned = total_us(tuning, "untuned_ns"), tuned = total_us(tuning, "tuned_ns");
    if (tuned < untuned)
        printf("A run takes %.1f us on the device, against %.1f untuned. Later loads of the model "
               "use the winners.\n",
               tuned, untuned);
    else
        printf("A run takes %.1f us on the device. No other variant is clearly quicker.\n",
               untuned);
}

static void show_progress(void *context, uint32_t done, uint32_t total)
{
    (void)context;
    fprintf(stderr, "\rBuilding and timing kernels: trial %u of %u", done + 1, total);
}

bool command_tune(const struct options *options)
{
    CLEANUP(graph_close) armcld_graph *graph = NULL;
    CLEANUP(client_close) armcld_client *client = NULL;
    CLEANUP(model_close) armcld_model *model = NULL;
    CLEANUP(tuning_close) armcld_tuning *tuning = NULL;
    AUTO_FREE char *device = NULL;
    if (!session_read_model(options, options->arguments[0], &graph) ||
        !session_connect(options, &client) ||
        !session_prepare_model(options, client, graph, &model) ||
        !session_device_name(client, &device))
        return false;
    const bool shows = isatty(STDERR_FILENO);
    const bool is_tuned =
        check(armcld_tune_with_progress(model, shows ? show_progress : NULL, NULL, &tuning));
    if (shows)
        fputs("\r\033[K", stderr);
    if (!is_tuned)
        return false;
    (options->json ? print_json : print_table)(tuning, device);
    return true;
}
