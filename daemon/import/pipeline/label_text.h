// The two forms in which models carry their labels.
#pragma once

#include "daemon/import/pipeline/metadata.h"

// One name a line. The text is split in place, and must last.
bool labels_from_lines(char *text, struct pool *pool, struct metadata *metadata,
                       struct status *status);

// A list of names or a mapping from numbers to them, under `key` in a mapping unless that is NULL.
// JSON and Python's literals are both read as YAML.
bool labels_from_yaml(const uint8_t *text, size_t size, const char *key, struct pool *pool,
                      struct metadata *metadata, struct status *status);
