#include "daemon/base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// Replies must be valid UTF-8, so a message that was cut loses its last, partial character.
static void end_on_whole_character(struct status *status)
{
    size_t end = strlen(status->message);
    if (end < sizeof(status->message) - 1)
        return;
    while (end > 0 && (status->message[end - 1] & 0xc0) == 0x80)
        end--;
    if (end > 0 && (status->message[end - 1] & 0x80))
        end--;
    status->message[end] = '\0';
}

void status_set(struct status *status, enum status_code code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(status->message, sizeof(status->message), format, args);
    va_end(args);
    status->code = code;
    end_on_whole_character(status);
}

void status_prefix(struct status *status, const char *format, ...)
{
    const struct status inner = *status;
    char prefix[512];
    va_list args;
    va_start(args, format);
    vsnprintf(prefix, sizeof(prefix), format, args);
    va_end(args);
    status_set(status, inner.code, "%s%s", prefix, inner.message);
}
