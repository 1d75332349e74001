#include "client/lib/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static _Thread_local char last_message[ERROR_MESSAGE_SIZE];

const char *armcld_last_error(void)
{
    return last_message;
}

const char *armcld_version(void)
{
    return PACKAGE_VERSION;
}

const char *armcld_error_name(armcld_error error)
{
    static const char *const from_daemon[] = {
        "ok",
        "dtype",
        "channels",
        "bias_shape",
        "input_shape",
        "output_shape",
        "kernel_extent",
        "param",
        "activation",
        "rank",
        "quantization",
        "overflow",
        "graph",
        "model",
        "unsupported",
        "limit",
        "protocol",
        "unknown_handle",
        "region",
        "permission",
        "out_of_memory",
        "device_lost",
        "no_device",
        "quarantined",
        "deadline",
        "cancelled",
        "shutting_down",
        "internal",
    };
    static const char *const local[] = {"connection", "timeout", "usage", "file"};

    if ((unsigned)error < sizeof from_daemon / sizeof *from_daemon)
        return from_daemon[error];
    if ((unsigned)error - ARMCLD_ERROR_CONNECTION < sizeof local / sizeof *local)
        return local[error - ARMCLD_ERROR_CONNECTION];
    return "unknown";
}

void error_set_message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_message, sizeof last_message, format, arguments);
    va_end(arguments);
}

void failure_set(struct failure *failure, armcld_error code, const char *format, ...)
{
    if (failure->code)
        return;
    failure->code = code;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&failure->message, format, arguments) < 0)
        failure->message = NULL;
    va_end(arguments);
}

armcld_error failure_report(const struct failure *failure)
{
    if (failure->code)
        error_set_message("%s",
                          failure->message ? failure->message : armcld_error_name(failure->code));
    return failure->code;
}

void failure_clear(struct failure *failure)
{
    free(failure->message);
    *failure = (struct failure){0};
}
