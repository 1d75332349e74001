// Splits a file into JSON requests: JSON Lines, indented objects one after another, or a list.
#pragma once

#include <jansson.h>

#include "client/cli/file.h"

struct request_file {
    char *folder; // that "file" paths start from
    char *text;
    const char *next, *end;
    const char *line_start;
    size_t line;
    json_t *list;
    size_t list_index;
};

bool request_file_open(struct request_file *requests, const struct file *file, const char *path);
void request_file_close(struct request_file *requests);
// False at the end. `request` is then the caller's, or NULL with a problem if it is not JSON.
bool request_file_next(struct request_file *requests, json_t **request);
