// How a failure travels: a function returns false and leaves a code and a message for the user.
#pragma once

#include <stdbool.h>

// The numbers are those of ErrorCode on the wire.
enum status_code {
    STATUS_OK = 0,
    STATUS_DTYPE,
    STATUS_CHANNELS,
    STATUS_BIAS_SHAPE,
    STATUS_INPUT_SHAPE,
    STATUS_OUTPUT_SHAPE,
    STATUS_KERNEL_EXTENT,
    STATUS_PARAM,
    STATUS_ACTIVATION,
    STATUS_RANK,
    STATUS_QUANTIZATION,
    STATUS_OVERFLOW,
    STATUS_GRAPH,
    STATUS_MODEL,
    STATUS_UNSUPPORTED,
    STATUS_LIMIT,
    STATUS_PROTOCOL,
    STATUS_UNKNOWN_HANDLE,
    STATUS_REGION,
    STATUS_PERMISSION,
    STATUS_OUT_OF_MEMORY,
    STATUS_DEVICE_LOST,
    STATUS_NO_DEVICE,
    STATUS_QUARANTINED,
    STATUS_DEADLINE,
    STATUS_CANCELLED,
    STATUS_SHUTTING_DOWN,
    STATUS_INTERNAL,
};

struct status {
    enum status_code code;
    char message[2048];
};

void status_set(struct status *status, enum status_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Puts context in front of the message.
void status_prefix(struct status *status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// Returns false.
static inline bool status_out_of_memory(struct status *status)
{
    status_set(status, STATUS_OUT_OF_MEMORY, "out of memory");
    return false;
}

// For `return status_fail(...)`. A macro, so that analysers see the false.
#define status_fail(...) (status_set(__VA_ARGS__), false)
