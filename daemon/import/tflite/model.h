// The top of a .tflite file: its operator codes, its subgraphs and the main one's ports.
#pragma once

#include "daemon/import/tflite/importer.h"

struct model_file {
    struct vector codes, subgraphs;
    struct vector operators, inputs, outputs; // of the main subgraph
};

// Also tells the importer where the tensors and buffers are.
struct model_file open_model(struct importer *importer);

struct operator_code {
    const char *name; // for a builtin that is newer than our list, "builtin operator N"
    bool is_custom;
};

struct operator_code read_operator_code(struct importer *importer, const struct model_file *model,
                                        struct table operator_table);

// Calls `visit` for each operator of the subgraphs from `first` on. Subgraphs can share their
// tables, so it stops after as many operators as the file has room for.
void visit_operators(struct importer *importer, const struct model_file *model, size_t first,
                     void (*visit)(struct importer *, struct operator_code, void *), void *context);
