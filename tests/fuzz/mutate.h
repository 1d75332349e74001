// Byte mutations mostly break a protobuf message. This changes one field and keeps it whole.
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdlib.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Returns the new size. Sometimes, and for bytes that are no such message, it mutates bytes.
size_t mutate_message(const ProtobufCMessageDescriptor *type, uint8_t *data, size_t size,
                      size_t max_size, unsigned seed);
