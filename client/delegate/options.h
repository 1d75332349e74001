// The interpreter holds an operator's options in a C struct, and the file in a table.
#pragma once

#include "client/delegate/flat_writer.h"

// Whether this module knows all the options that matter to the daemon.
bool options_are_known(int32_t code);

// 0 if the operator has none.
uint8_t options_type(int32_t code);
void write_options(struct flat_writer *out, size_t table, int32_t code, const uint8_t *data);

// The interpreter and the schema number the types differently.
uint32_t schema_type(uint32_t type);
