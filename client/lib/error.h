// Failures: a code for the caller, and a message for armcld_last_error().
#pragma once

#include "client/lib/armcld.h"

enum { ERROR_MESSAGE_SIZE = 2304 };

// A failure that an object keeps until somebody asks for it.
struct failure {
    armcld_error code;
    char *message;
};

void error_set_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

// For `return error_fail(...)`. A macro, so that analysers see the code.
#define error_fail(code, ...) (error_set_message(__VA_ARGS__), (code))
#define error_no_memory() error_fail(ARMCLD_ERROR_OUT_OF_MEMORY, "the client is out of memory")

// Keeps the first failure only.
void failure_set(struct failure *failure, armcld_error code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
armcld_error failure_report(const struct failure *failure);
void failure_clear(struct failure *failure);
