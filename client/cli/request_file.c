#include "client/cli/request_file.h"

#include <libgen.h>
#include <string.h>

#define BLANKS " \t\r\n"

static size_t non_finite_length(const char *text)
{
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (*text == *words[i] && strncmp(text, words[i], strlen(words[i])) == 0)
            return strlen(words[i]);
    return 0;
}

// Python writes NaN and Infinity bare, which is not JSON. They become the strings that we print.
static char *quote_non_finite(const char *text)
{
    const size_t size = strlen(text);
    char *result = allocate(size + size / 3 * 2 + 1, 1), *out = result;
    bool in_string = false;
    while (*text) {
        const size_t word = in_string ? 0 : non_finite_length(text);
        if (word) {
            *out++ = '"';
            out = mempcpy(out, text, word);
            *out++ = '"';
            text += word;
            continue;
        }
        if (in_string && *text == '\\' && text[1] && text[1] != '\n')
            *out++ = *text++;
        else if (*text == '"' || *text == '\n')
            in_string = *text == '"' && !in_string;
        *out++ = *text++;
    }
    return result;
}

bool request_file_open(struct request_file *requests, const struct file *file, const char *path)
{
    *requests = (struct request_file){.line = 1};
    const char *text = file_text(file);
    if (!text)
        return fail_in("%s", path);
    if (!text[strspn(text, BLANKS)])
        return fail(ARMCLD_ERROR_FILE, "%s holds no request", path);
    AUTO_FREE char *copy = format_text("%s", path);
    requests->folder = format_text("%s", dirname(copy));
    requests->text = quote_non_finite(text);
    requests->next = requests->line_start = requests->text;
    requests->end = requests->text + strlen(requests->text);
    return true;
}

void request_file_close(struct request_file *requests)
{
    free(requests->folder);
    free(requests->text);
    json_decref(requests->list);
}

static void advance(struct request_file *requests, size_t bytes)
{
    for (const char *stop = requests->next + bytes; requests->next < stop;) {
        if (*requests->next++ == '\n') {
            requests->line++;
            requests->line_start = requests->next;
        }
    }
}

// Moves to the next line that does not continue a request that is spread over lines.
static void skip_broken_request(struct request_file *requests)
{
    const size_t indent = strspn(requests->line_start, " \t");
    do {
        advance(requests, strcspn(requests->next, "\n"));
        advance(requests, strspn(requests->next, BLANKS));
    } while (*requests->next && (strchr("}]\"", *requests->next) ||
                                 (size_t)(requests->next - requests->line_start) > indent));
}

bool request_file_next(struct request_file *requests, json_t **request)
{
    if (requests->list_index < json_array_size(requests->list)) {
        *request = json_incref(json_array_get(requests->list, requests->list_index++));
        return true;
    }
    advance(requests, strspn(requests->next, BLANKS));
    if (!*requests->next)
        return false;

    json_error_t error;
    *request = json_loadb(requests->next, (size_t)(requests->end - requests->next),
                          JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);
    if (!*request) {
        problem_set(ARMCLD_ERROR_FILE,
                    "the request at line %zu is not JSON: %s (line %zu, column %d)", requests->line,
                    error.text, requests->line + (size_t)error.line - 1, error.column);
        skip_broken_request(requests);
        return true;
    }
    advance(requests, (size_t)error.position);
    if (json_is_object(json_array_get(*request, 0))) {
        json_decref(requests->list);
        requests->list = *request;
        requests->list_index = 1;
        *request = json_incref(json_array_get(requests->list, 0));
    }
    return true;
}
