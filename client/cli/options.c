// Two tables, of commands and of options, drive both the parser and the help.
#include "client/cli/options.h"

#include <getopt.h>
#include <math.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>

enum {
    RUN = 1 << 0,
    VALIDATE = 1 << 1,
    INFER = 1 << 2,
    INSPECT = 1 << 3,
    BENCH = 1 << 4,
    WARM = 1 << 5,
    DEMO = 1 << 6,
    STATUS = 1 << 7,
    TOP = 1 << 8,
    METRICS = 1 << 9,
    DOCTOR = 1 << 10,
    TUNE = 1 << 11,
    REPORT = 1 << 12,
    MODELS = 1 << 13,
    ALL = (1 << 14) - 1,
    PREPARING = RUN | INFER | BENCH | WARM | DEMO,
};

static const struct command {
    const char *name, *arguments;
    size_t least, most;
    unsigned bit;
    command_function *function;
    const char *help;
} commands[] = {
    {"run", "FILE", 1, 1, RUN, command_run, "run JSON requests; print one line for each"},
    {"validate", "FILE", 1, 1, VALIDATE, command_validate,
     "check JSON requests and give their output shapes"},
    {"infer", "MODEL INPUT...", 2, SIZE_MAX, INFER, command_infer,
     "run a .tflite or ONNX model on .npy files or a photo"},
    {"inspect", "MODEL", 1, 1, INSPECT, command_inspect,
     "describe a model, and say whether it can run"},
    {"bench", "FILE|MODEL", 1, 1, BENCH, command_bench, "measure latency and throughput"},
    {"warm", "MODEL...", 1, SIZE_MAX, WARM, command_warm, "fill the kernel cache for models"},
    {"tune", "MODEL", 1, 1, TUNE, command_tune, "find and keep the quickest kernels for a model"},
    {"demo", "[PHOTO]", 0, 1, DEMO, command_demo,
     "find objects with constructed weights; write a PNG"},
    {"status", "", 0, 0, STATUS, command_status, "show the device, variants, cache and clients"},
    {"models", "", 0, 0, MODELS, command_models, "list the daemon's own models, for use as @NAME"},
    {"top", "", 0, 0, TOP, command_top, "show the clients live"},
    {"metrics", "", 0, 0, METRICS, command_metrics, "print the status as Prometheus text"},
    {"doctor", "", 0, 0, DOCTOR, command_doctor, "check the installation and say how to mend it"},
    {"report", "[MODEL...]", 0, SIZE_MAX, REPORT, command_report,
     "test and time this board, for a bug report"},
};

enum value_type {
    FLAG,
    TEXT,
    COUNT,
    POSITIVE,
    REAL,
    PER_COLOUR,
    PRIORITY,
    PRECISION,
    VARIANT,
    INPUT_SHAPE,
    SHOW_HELP,
    SHOW_VERSION
};

#define AT(member) offsetof(struct options, member)

static const struct setting {
    const char *name, *value;
    enum value_type type;
    unsigned commands;
    size_t offset;
    const char *help;
} settings[] = {
    {"socket", "PATH", TEXT, ALL, AT(socket),
     "instead of $ARMCLD_SOCKET or /run/armcld/armcld.sock"},
    {"private", NULL, FLAG, ALL, AT(private_daemon), "start a daemon for this one command"},
    {"device", "SELECTOR", TEXT, ALL, AT(device), "the private daemon's OpenCL device"},
    {"cache-dir", "DIR", TEXT, ALL, AT(cache_dir),
     "the private daemon's cache (default ~/.cache/armcld)"},
    {"timeout", "SECONDS", POSITIVE, ALL, AT(timeout_s), "give up on an answer after this long"},
    {"help", NULL, SHOW_HELP, ALL, 0, "show this help, or that of a command"},
    {"version", NULL, SHOW_VERSION, ALL, 0, "show the version"},
    {"json", NULL, FLAG, BENCH | STATUS | MODELS | INSPECT | TUNE, AT(json), "print JSON"},
    {"output-dir", "DIR", TEXT, RUN | INFER | DEMO, AT(output_dir), "write the outputs there"},
    {"priority", "CLASS", PRIORITY, RUN | INFER | BENCH, AT(priority), "high, normal or low"},
    {"name", "NAME", TEXT, RUN | INFER | BENCH, AT(name),
     "what top and the metrics call this client"},
    {"variant", "NAME", VARIANT, PREPARING, AT(variants),
     "force a kernel variant; may be repeated"},
    {"precision", "TYPE", PRECISION, PREPARING | TUNE, AT(precision),
     "f32, or f16 for quicker and less exact floats"},
    {"no-fuse", NULL, FLAG, PREPARING | TUNE, AT(no_fuse), "do not fuse operators"},
    {"batch", "N", COUNT, INFER | INSPECT | BENCH | WARM | TUNE, AT(batch),
     "replace the model's batch size"},
    {"input-shape", "NAME=1xHxWx3", INPUT_SHAPE, INFER | INSPECT | BENCH | WARM | TUNE,
     AT(input_shapes), "set an input's open sizes; may be repeated"},
    {"labels", "FILE", TEXT, INFER, AT(labels),
     "class names, one a line (default: the model's own)"},
    {"mean", "M[,M,M]", PER_COLOUR, INFER, AT(mean), "a photo is fed as (pixel - mean) / std"},
    {"std", "S[,S,S]", PER_COLOUR, INFER, AT(std), "see --mean; with neither, the model decides"},
    {"top", "N", COUNT, INFER, AT(top), "classes to list, or objects to classify (default 5)"},
    {"threshold", "SCORE", REAL, INFER, AT(threshold),
     "the least score of an object (default 0.5)"},
    {"detector", "KIND", TEXT, INFER, AT(detector),
     "auto, ssd, faster_rcnn, yolov5, yolov8, yolo11 or yolox"},
    {"fit", "FIT", TEXT, INFER, AT(fit), "a detector's photo: stretch, letterbox or corner"},
    {"classifier", "MODEL", TEXT, INFER, AT(classifier),
     "classify the objects that a detector finds"},
    {"classifier-mean", "M[,M,M]", PER_COLOUR, INFER, AT(classifier_mean),
     "the classifier's --mean"},
    {"classifier-std", "S[,S,S]", PER_COLOUR, INFER, AT(classifier_std), "the classifier's --std"},
    {"draw", "PNG", TEXT, INFER | DEMO, AT(draw), "write the photo with the objects drawn in"},
    {"mask", "PNG", TEXT, INFER, AT(mask), "write a segmenter's mask"},
    {"runs", "N", COUNT, BENCH, AT(runs), "timed runs for each client (default 100)"},
    {"rate", "HZ", POSITIVE, BENCH, AT(rate), "runs a second for each client (default: no pause)"},
    {"clients", "N", COUNT, BENCH, AT(clients), "connections that run at once (default 1)"},
    {"inline", NULL, FLAG, BENCH, AT(send_inline), "use the socket instead of shared memory"},
    {"profile", NULL, FLAG, BENCH | INFER, AT(profile),
     "list the dispatches with their device times"},
    {"interval", "SECONDS", POSITIVE, TOP, AT(interval_s), "time between updates (default 1)"},
    {"count", "N", COUNT, TOP, AT(count), "stop after N updates"},
};

const char *priority_name(armcld_priority priority)
{
    static const char *const names[] = {"normal", "high", "low"};
    return (size_t)priority < COUNT_OF(names) ? names[priority] : "unknown";
}

static void print_help_line(const char *prefix, const char *name, const char *value,
                            const char *help)
{
    AUTO_FREE char *left = format_text("%s%s %s", prefix, name, value ? value : "");
    printf(strlen(left) < 22 ? "  %-22s%s\n" : "  %s\n                        %s\n", left, help);
}

static _Noreturn void exit_with_help(const struct command *command)
{
    if (command) {
        printf("Usage: armclctl %s [OPTION]... %s\n%s\n", command->name, command->arguments,
               command->help);
    } else {
        puts("Usage: armclctl [OPTION]... COMMAND [ARGUMENT]...\n"
             "Run operators and models on the armcld daemon, and look after it.\n\nCommands:");
        for (size_t i = 0; i < COUNT_OF(commands); i++)
            print_help_line("", commands[i].name, commands[i].arguments, commands[i].help);
    }
    puts("\nOptions:");
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (!command || settings[i].commands & command->bit)
            print_help_line("--", settings[i].name, settings[i].value, settings[i].help);
    if (!command)
        puts("\n'armclctl COMMAND --help' lists the options that a command takes.");
    exit(EXIT_SUCCESS);
}

static _Noreturn void exit_with_usage(void)
{
    if (problem.code)
        problem_print();
    fputs("Try 'armclctl --help'.\n", stderr);
    exit(EXIT_USAGE);
}

#define REFUSE(...) (problem_set(ARMCLD_ERROR_USAGE, __VA_ARGS__), exit_with_usage())

static bool parse_real(const char *text, double *real, char **end)
{
    *real = strtod(text, end);
    return *end != text && isfinite(*real);
}

static bool parse_colours(char *text, struct colour_values *colours)
{
    size_t count = 0;
    char *end;
    do {
        if (count == COLOURS || !parse_real(count ? end + 1 : text, &colours->values[count], &end))
            return false;
        count++;
    } while (*end == ',');
    if (count == 1)
        colours->values[1] = colours->values[2] = colours->values[0];
    colours->given = true;
    return !*end && count != 2;
}

// A name may hold an equals sign itself.
static const char *add_input_shape(char *text, struct input_shapes *shapes)
{
    if (shapes->count == MAX_INPUT_SHAPES)
        return "at most 32 shapes";
    char *equals = strrchr(text, '=');
    char *end = equals;
    struct array shape = {0};
    do {
        const char *size = end ? end + 1 : text;
        shape.dims[shape.rank] = strtoll(size, &end, 10);
        if (end == size || shape.dims[shape.rank] < 1 || shape.dims[shape.rank++] > INT32_MAX ||
            (*end && (!strchr("xX,", *end) || shape.rank == ARRAY_MAX_RANK)))
            return "a name and sizes from 1, such as image=1x320x320x3";
    } while (*end);
    if (equals)
        *equals = '\0';
    shapes->items[shapes->count].name = equals ? text : NULL;
    shapes->items[shapes->count++].shape = shape;
    return NULL;
}

// Returns the rule that the text breaks, or NULL.
static const char *store_value(const struct setting *setting, char *text, void *member)
{
    enum { MAX_COUNT = 100000000 };
    char *end;
    double real;
    switch (setting->type) {
    case TEXT:
        *(const char **)member = text;
        return *text ? NULL : "a value that is not empty";
    case COUNT:
        if (!parse_real(text, &real, &end) || *end || real < 1 || real > MAX_COUNT ||
            real != trunc(real))
            return "a whole number from 1 to 100000000";
        *(long *)member = (long)real;
        return NULL;
    case POSITIVE:
        return parse_real(text, member, &end) && !*end && *(double *)member >= 1e-3 &&
                       *(double *)member <= 1e6
                   ? NULL
                   : "a number from 0.001 to 1000000";
    case REAL:
        return parse_real(text, member, &end) && !*end ? NULL : "a number";
    case PER_COLOUR:
        return parse_colours(text, member) ? NULL : "one number, or three with commas between";
    case PRIORITY:
        for (armcld_priority priority = 0; priority <= ARMCLD_PRIORITY_LOW; priority++) {
            *(armcld_priority *)member = priority;
            if (strcasecmp(text, priority_name(priority)) == 0)
                return NULL;
        }
        return "high, normal or low";
    case PRECISION:
        *(armcld_precision *)member =
            strcasecmp(text, "f16") ? ARMCLD_PRECISION_F32 : ARMCLD_PRECISION_F16;
        return !strcasecmp(text, "f16") || !strcasecmp(text, "f32") ? NULL : "f32 or f16";
    case VARIANT:
        for (size_t i = 0; i < MAX_VARIANTS; i++) {
            if (!((const char **)member)[i]) {
                ((const char **)member)[i] = text;
                return NULL;
            }
        }
        return "at most 16 variants";
    case INPUT_SHAPE:
        return add_input_shape(text, member);
    case FLAG:
        *(bool *)member = true;
        return NULL;
    default:
        return NULL;
    }
}

// Marks the settings that were given, and returns whether --help was among them.
static bool read_settings(struct options *options, int argc, char **argv, bool *given)
{
    enum { FIRST = 256 };
    struct option table[COUNT_OF(settings) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        table[i] =
            (struct option){settings[i].name, settings[i].value ? required_argument : no_argument,
                            NULL, FIRST + (int)i};
    bool help = false;
    for (int found; (found = getopt_long(argc, argv, "h", table, NULL)) != -1;) {
        if (found == 'h') {
            help = true;
            continue;
        }
        if (found < FIRST)
            exit_with_usage();
        const struct setting *setting = &settings[found - FIRST];
        given[found - FIRST] = true;
        help |= setting->type == SHOW_HELP;
        if (setting->type == SHOW_VERSION) {
            printf("armclctl %s\n", PACKAGE_VERSION);
            exit(EXIT_SUCCESS);
        }
        const char *rule = store_value(setting, optarg, (char *)options + setting->offset);
        if (rule)
            REFUSE("--%s is '%s'; it takes %s", setting->name, optarg, rule);
    }
    return help;
}

command_function *options_parse(struct options *options, int argc, char **argv)
{
    *options = (struct options){.std.values = {1, 1, 1},
                                .top = 5,
                                .runs = 100,
                                .clients = 1,
                                .threshold = 0.5,
                                .interval_s = 1};
    argv[0] = "armclctl"; // for getopt's messages
    bool given[COUNT_OF(settings)] = {0};
    const bool help = read_settings(options, argc, argv, given);

    const struct command *command = NULL;
    for (size_t i = 0; optind < argc && i < COUNT_OF(commands); i++)
        if (strcmp(argv[optind], commands[i].name) == 0)
            command = &commands[i];
    if (help || (optind < argc && strcmp(argv[optind], "help") == 0))
        exit_with_help(command);
    if (optind == argc)
        REFUSE("give a command");
    if (!command)
        REFUSE("unknown command '%s'", argv[optind]);

    options->arguments = argv + optind + 1;
    options->argument_count = (size_t)(argc - optind - 1);
    if (options->argument_count < command->least || options->argument_count > command->most)
        REFUSE("%s takes %s", command->name, command->most ? command->arguments : "no arguments");
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (given[i] && !(settings[i].commands & command->bit))
            REFUSE("%s does not take --%s", command->name, settings[i].name);
    if (options->private_daemon && options->socket)
        REFUSE("give --private or --socket, not both");
    if (!options->private_daemon && (options->device || options->cache_dir))
        REFUSE("--device and --cache-dir go with --private");
    for (size_t i = 0; i < COLOURS; i++)
        if (options->std.values[i] == 0)
            REFUSE("--std must not be 0");
    return command->function;
}
