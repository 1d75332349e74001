// Class names. Line n of the file, from 0, names class n, unless every line starts with a number.
#pragma once

#include "client/cli/file.h"

struct labels {
    struct file file;
    const char **names;
    size_t count;
    bool numbered;
    int offset; // class n has names[n + offset]
};

// Splits `labels->file` in place.
bool labels_parse(struct labels *labels);
bool labels_read(struct labels *labels, const char *path);
void labels_free(struct labels *labels);

// Lines the names up with a model's classes, where only one of the two starts with a background
// class. 0 stands for a detector, whose classes never do and whose count is unknown.
void labels_fit(struct labels *labels, size_t classes);

// The name, else "class N". The caller frees it.
char *labels_name(const struct labels *labels, int64_t index);
