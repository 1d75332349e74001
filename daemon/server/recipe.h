// All that a Source says but its payload, checked and copied: the options, and any named models.
#pragma once

#include "daemon/server/model.h"

enum { PART_MODEL, PART_CLASSIFIER, PARTS };

struct recipe {
    struct pool pool;
    struct check_options check;
    struct model_options options;
    const char *names[PARTS]; // in [models], or NULL
    char title[MAX_NAME_BYTES + 1];
};

// Clear the recipe after a failure too.
bool recipe_read(struct recipe *recipe, const Armcld__V1__Source *message, bool is_prepare,
                 struct status *status);
void recipe_clear(struct recipe *recipe);
