// Where log records end: in the journal, with fields, if standard error leads there; else on
// standard error. Each origin has a rate limit of its own, so clients cannot drown the rest.
#pragma once

#include <sys/socket.h>

#include "daemon/base/log.h"

// Becomes the log's sink.
void journal_start(void);
void journal_from_worker(enum log_level level, char *text);
void journal_about_client(enum log_level level, const struct ucred *client, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
