// Whole files and folder trees. Failures leave errno.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// False at an early end of file too.
bool read_all(int fd, void *data, size_t size);
bool write_all(int fd, const void *data, size_t size);

// The bytes of a regular file, which the caller frees, or NULL. It never blocks on a FIFO.
void *read_file(const char *path, size_t max_size, size_t *size);

// With its parents.
bool make_folders(const char *path);

// It follows no link.
void remove_tree(const char *path);
