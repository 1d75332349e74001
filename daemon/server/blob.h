// The bytes of a graph or a model file. They do not change once they are filled in, so any thread
// may hold them.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct blob {
    _Atomic unsigned holds;
    uint64_t id; // never reused
    size_t size;
    _Alignas(max_align_t) uint8_t bytes[];
};

// NULL if memory ran out. Only for the event loop's thread.
struct blob *blob_new(size_t size);
// These take NULL too.
struct blob *blob_hold(struct blob *blob);
void blob_drop(struct blob **blob);
