// Log records, from any thread. They go to standard error until a sink is set.
#pragma once

// The numbers are syslog's.
enum log_level {
    LOG_LEVEL_ERROR = 3,
    LOG_LEVEL_WARNING = 4,
    LOG_LEVEL_INFO = 6,
    LOG_LEVEL_DEBUG = 7,
};

// `text` is one line of valid UTF-8, with no newline. The sink runs on the thread that logs.
typedef void log_sink(enum log_level level, const char *text);

void log_set_sink(log_sink *sink);
void log_set_level(enum log_level level);
void log_to_stderr(enum log_level level, const char *text);
const char *log_level_name(enum log_level level);

void log_write(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define log_error(...) log_write(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_write(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_write(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_write(LOG_LEVEL_DEBUG, __VA_ARGS__)
