// Filling in protobuf-c messages.
#pragma once

#include <stdbool.h>

// Sets an optional scalar, and the flag that says it is there.
#define SET(message, field, value) ((message).has_##field = true, (message).field = (value))
