// The lines of a label file. Which class each one names is for labels.h to decide.
#pragma once

#include "client/cli/file.h"

enum { MAX_LABELS = 1 << 20 };

struct label_line {
    const char *text; // trimmed, and empty for a blank line
    // Where the line starts with a number, as in "17  cat" or "17: cat", what follows. Else NULL.
    const char *after_number;
    size_t number;
    bool may_be_amount; // as in "5 euro": just one space follows the number
};

struct label_file {
    struct file file;
    struct label_line *lines; // without a table's header, or blank lines at the end
    size_t count;
    size_t columns; // in the header, if there is one
};

// Splits `labels->file` in place. Refuses formats in which a line is not a class.
bool label_file_parse(struct label_file *labels);
void label_file_free(struct label_file *labels);
// Whether the text is a word such as "name" or "class_id".
bool is_column_title(const char *text);
