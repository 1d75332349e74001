// How a failure travels in armclctl: a function returns false and leaves this thread's problem.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "client/lib/armcld.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_pointee)

static inline void free_pointee(void *pointer)
{
    free(*(void **)pointer);
}

struct problem {
    armcld_error code;
    char message[4096];
};

extern _Thread_local struct problem problem;

void problem_set(armcld_error code, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Puts context and a colon in front of the message.
void problem_prefix(const char *format, ...) __attribute__((format(printf, 1, 2)));
// Prints it on standard error.
void problem_print(void);
// Tells standard error of a doubt that does not stop the command.
void print_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));

// For `return fail(...)`. Macros, so that analysers see the false.
#define fail(...) (problem_set(__VA_ARGS__), false)
#define fail_in(...) (problem_prefix(__VA_ARGS__), false)

// Whether a library call succeeded.
static inline bool check(armcld_error error)
{
    return error == ARMCLD_OK || fail(error, "%s", armcld_last_error());
}

// Zeroed memory. These end the program if there is none.
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
