// Printing text that came from files or from other users, so that it stays text.
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// For a terminal: control characters become '?'. Pads with spaces to `width`.
void text_print(FILE *stream, const char *text, int width);
// The same, but line breaks stay.
void text_print_lines(FILE *stream, const char *text);

// A JSON string. If the text is not UTF-8, its bytes past ASCII become '?'.
json_t *text_to_json(const char *text);
// Writes the value to standard output, compactly, and frees it.
void json_print(json_t *value);
// {"code": ..., "message": ...} for this thread's problem.
json_t *json_problem(void);

// Such as "3.4 MiB".
struct size_text {
    char text[24];
};
struct size_text size_text(uint64_t bytes);

bool ends_with(const char *text, const char *end);
