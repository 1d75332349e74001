#include "daemon/base/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "daemon/base/text.h"

static log_sink *_Atomic current_sink = log_to_stderr;
static _Atomic enum log_level current_level = LOG_LEVEL_INFO;

void log_set_sink(log_sink *sink)
{
    current_sink = sink;
}

void log_set_level(enum log_level level)
{
    current_level = level;
}

const char *log_level_name(enum log_level level)
{
    return level <= LOG_LEVEL_ERROR     ? "error"
           : level == LOG_LEVEL_WARNING ? "warning"
           : level < LOG_LEVEL_DEBUG    ? "info"
                                        : "debug";
}

void log_to_stderr(enum log_level level, const char *text)
{
    fprintf(stderr, "armcld: %s: %s\n", log_level_name(level), text);
}

void log_write(enum log_level level, const char *format, ...)
{
    if (level > current_level)
        return;
    char text[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    text_make_one_line(text);
    log_sink *sink = current_sink;
    sink(level, text);
}
