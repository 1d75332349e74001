// The daemon's status as JSON, with the field names of the Status message.
#pragma once

#include <jansson.h>

#include "client/cli/problem.h"

// Every field is there, set or not. NULL on failure.
json_t *status_to_json(const armcld_status *status);
json_t *status_fetch_json(armcld_client *client);

// Members of its objects. Booleans are 0 and 1.
unsigned long long member_number(const json_t *object, const char *key);
const char *member_text(const json_t *object, const char *key);
