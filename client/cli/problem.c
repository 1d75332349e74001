#include "client/cli/problem.h"

#include <stdarg.h>
#include <string.h>

#include "client/cli/text.h"

_Thread_local struct problem problem;

void problem_set(armcld_error code, const char *format, ...)
{
    problem.code = code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem.message, sizeof problem.message, format, arguments);
    va_end(arguments);
}

void problem_prefix(const char *format, ...)
{
    char context[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    AUTO_FREE char *message = format_text("%s: %s", context, problem.message);
    problem_set(problem.code, "%s", message);
}

void problem_print(void)
{
    fflush(stdout);
    fputs("armclctl: ", stderr);
    text_print_lines(stderr, problem.message);
    fputc('\n', stderr);
}

void print_warning(const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fputs("armclctl: ", stderr);
    text_print(stderr, message, 0);
    fputc('\n', stderr);
}

static _Noreturn void exit_without_memory(void)
{
    fputs("armclctl: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        exit_without_memory();
    return memory;
}

char *format_text(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        exit_without_memory();
    return text;
}
