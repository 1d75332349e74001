#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sysexits.h>
#include <unistd.h>

#include "daemon/print_plan.h"
#include "daemon/server/server.h"
#include "daemon/worker/worker.h"
#include "proto/limits.h"
#include "proto/worker_board.h"

enum { EXIT_USAGE = 2 };

static const char help[] =
    "Usage: armcld [OPTION]...\n"
    "Serve quantized inference on one OpenCL device, over a Unix socket.\n"
    "\n"
    "  --socket PATH       listen here (default: $" SOCKET_PATH_VARIABLE ", else\n"
    "                      " DEFAULT_SOCKET_PATH ")\n"
    "  --cache-dir DIR     keep compiled kernels here (default: /var/cache/armcld\n"
    "                      for root, else ~/.cache/armcld)\n"
    "  --device SELECTOR   gpu, cpu, a number from --list-devices, or part of a name\n"
    "                      (default: a GPU, else a CPU)\n"
    "  --list-devices      list the OpenCL devices and exit\n"
    "  --print-plan MODEL  print the dispatches of one run and exit; needs --as\n"
    "  --as DEVICE         the device to plan for: mali-g610, adreno-740, cortex-a76,\n"
    "                      h100, x86-avx2 and others; a wrong name lists them\n"
    "  --with-setup        print those that run once, at the load, too\n"
    "  --in-half           plan as for a client that asks for the precision f16\n"
    "  --config FILE       read these settings (default: " DEFAULT_CONFIG_PATH ")\n"
    "  --check-config      check the settings and exit\n"
    "  --log-level LEVEL   error, warning, info or debug (default: info)\n"
    "  --exit-with-parent  stop when the process that started the daemon ends\n"
    "  --help              print this text and exit\n"
    "  --version           print the version and exit\n"
    "\n"
    "SIGHUP reloads the settings. SIGTERM finishes open requests, then stops.\n";

static const struct option long_options[] = {
    {"socket", required_argument, NULL, 's'},
    {"cache-dir", required_argument, NULL, 'c'},
    {"device", required_argument, NULL, 'd'},
    {"list-devices", no_argument, NULL, 'l'},
    {"print-plan", required_argument, NULL, 'P'},
    {"as", required_argument, NULL, 'a'},
    {"with-setup", no_argument, NULL, 'w'},
    {"config", required_argument, NULL, 'f'},
    {"check-config", no_argument, NULL, 'k'},
    {"log-level", required_argument, NULL, 'v'},
    {"exit-with-parent", no_argument, NULL, 'p'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {"in-half", no_argument, NULL, 'H'},
    {0},
};

static int usage_error(void)
{
    fputs("Try 'armcld --help'.\n", stderr);
    return EXIT_USAGE;
}

// Otherwise a client's socket could become standard error.
static void open_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            exit(EXIT_FAILURE);
}

// A missing model does not keep the daemon from starting, so it is only a warning here too.
static int report_valid_config(void)
{
    for (size_t i = 0; i < config.model_count; i++)
        if (access(config.models[i].path, R_OK) != 0)
            log_warning("cannot preload %s: %s", config.models[i].path, strerror(errno));
    puts("The configuration is valid.");
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
#ifdef __GLIBC__
    // Left to itself, glibc raises both to the largest model's size, and keeps that much for good.
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 1 << 20);
#endif
    if (argc > 1 && strcmp(argv[1], WORKER_ARGUMENT) == 0) {
        prctl(PR_SET_NAME, "armcld-worker");
        // A worker that hangs in its driver would not notice that the server has gone.
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        return worker_main(argc, argv);
    }
    open_standard_descriptors();

    const char *socket_path = getenv(SOCKET_PATH_VARIABLE);
    struct server_options options = {
        .socket_path = socket_path && *socket_path ? socket_path : DEFAULT_SOCKET_PATH};
    const char *model_path = NULL, *profile = NULL;
    bool only_list = false, only_check = false, with_setup = false, in_half = false;
    for (int option; (option = getopt_long(argc, argv, "h", long_options, NULL)) != -1;) {
        switch (option) {
        case 's':
            options.socket_path = optarg;
            break;
        case 'c':
            options.flags.cache_dir = optarg;
            break;
        case 'd':
            options.flags.device = optarg;
            break;
        case 'l':
            only_list = true;
            break;
        case 'P':
            model_path = optarg;
            break;
        case 'a':
            profile = optarg;
            break;
        case 'w':
            with_setup = true;
            break;
        case 'H':
            in_half = true;
            break;
        case 'f':
            options.flags.path = optarg;
            break;
        case 'k':
            only_check = true;
            break;
        case 'v':
            options.flags.log_level = optarg;
            break;
        case 'p':
            options.parent = getppid();
            break;
        case 'h':
            fputs(help, stdout);
            return EXIT_SUCCESS;
        case 'V':
            puts("armcld " PACKAGE_VERSION);
            return EXIT_SUCCESS;
        default:
            return usage_error();
        }
    }
    if (optind < argc) {
        log_error("'%s' is not an option", argv[optind]);
        return usage_error();
    }
    if (!model_path != !profile) {
        log_error("--print-plan MODEL and --as DEVICE go together");
        return usage_error();
    }
    if (model_path)
        return print_plan(model_path, profile, with_setup, in_half);
    if (only_list)
        return device_list();

    struct status status;
    if (!config_load(&config, &options.flags, &status)) {
        log_error("%s", status.message);
        return EX_CONFIG;
    }
    log_set_level(config.log_level);
    return only_check ? report_valid_config() : server_run(&options);
}
