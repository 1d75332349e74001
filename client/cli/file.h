#pragma once

#include "client/cli/problem.h"

// A whole file, followed by a zero byte.
struct file {
    char *bytes;
    size_t size;
};

// "-" is standard input.
bool file_read(struct file *file, const char *path);
void file_free(struct file *file);
// The file as UTF-8 text, past any byte order mark. NULL if it is not text.
char *file_text(const struct file *file);

// Closes a stream that was written, or NULL from a failed fopen(), and reports any failure.
bool file_finish(FILE *stream, const char *path);
// Makes the folder and its parents.
bool make_folder(const char *path);
