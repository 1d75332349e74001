#include "client/cli/text.h"

#include <ctype.h>
#include <string.h>

#include "client/cli/problem.h"

static int print_visible(FILE *stream, const char *text, bool keep_lines)
{
    int length = 0;
    for (; text && *text; text++, length++) {
        bool control = iscntrl((unsigned char)*text) && !(keep_lines && *text == '\n');
        fputc(control ? '?' : *text, stream);
    }
    return length;
}

void text_print(FILE *stream, const char *text, int width)
{
    int length = print_visible(stream, text, false);
    if (length < width)
        fprintf(stream, "%*s", width - length, "");
}

void text_print_lines(FILE *stream, const char *text)
{
    print_visible(stream, text, true);
}

json_t *text_to_json(const char *text)
{
    json_t *string = json_string(text ? text : "");
    if (string)
        return string;
    AUTO_FREE char *ascii = format_text("%s", text);
    for (char *c = ascii; *c; c++)
        if ((unsigned char)*c > 0x7f)
            *c = '?';
    return json_string(ascii);
}

void json_print(json_t *value)
{
    json_dumpf(value, stdout, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
    json_decref(value);
}

json_t *json_problem(void)
{
    return json_pack("{ss so}", "code", armcld_error_name(problem.code), "message",
                     text_to_json(problem.message));
}

struct size_text size_text(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1024;
    struct size_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit ? 1 : 0, value, units[unit]);
    return result;
}

bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}
