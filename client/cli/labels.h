// Class names: which line of a label file names which of a model's classes.
#pragma once

#include "client/cli/label_file.h"

struct labels {
    struct label_file source; // without lines if no file was given
    const char **names;       // set by the labels_fit functions
    size_t count;
    int offset;        // class n has names[n + offset]
    size_t sure_count; // names from here on are in doubt, which is said if one is used
};

bool labels_read(struct labels *labels, const char *path);
// Those of the model itself, if it has any. It must outlive them.
void labels_adopt(struct labels *labels, const armcld_model *model);
void labels_free(struct labels *labels);

enum label_match { LABELS_DIFFER, LABELS_ONE_OFF, LABELS_MATCH };
// How well the size of the file suits that many classes.
enum label_match labels_match(const struct labels *labels, size_t classes);

// Call one of these, once. They warn of whatever they cannot settle.
void labels_fit(struct labels *labels, size_t classes);
// A detector's count of classes is unknown, and they leave the background out.
void labels_fit_detector(struct labels *labels);
// For one whose classes count from 1, after a background that the labels may leave out.
void labels_fit_from_one(struct labels *labels);
// The count is unknown for a map of class numbers too, but the background is among them.
void labels_fit_class_map(struct labels *labels);

// The name, else "class N". The caller frees it.
char *labels_name(struct labels *labels, int64_t index);
