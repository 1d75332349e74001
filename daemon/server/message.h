// Building protobuf messages, and mending their text.
#pragma once

#include <stdbool.h>

#include "daemon/base/unpack.h"
#include "proto/fields.h"
#include "proto/worker.pb-c.h"

#define REPLY(KIND, field, value)                                                                  \
    ((Armcld__V1__Reply){.base.descriptor = &armcld__v1__reply__descriptor,                        \
                         .kind_case = ARMCLD__V1__REPLY__KIND_##KIND,                              \
                         .field = (value)})
#define COMMAND(KIND, field, value)                                                                \
    ((Armcld__Worker__Command){.base.descriptor = &armcld__worker__command__descriptor,            \
                               .kind_case = ARMCLD__WORKER__COMMAND__KIND_##KIND,                  \
                               .field = (value)})

// Other protobuf libraries refuse a whole message for one string that is not UTF-8.
void message_make_utf8(ProtobufCMessage *message);
