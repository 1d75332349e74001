// Where the rows of a tensor lie in its buffer, which may hold other tensors too.
#pragma once

struct spacing {
    int start, pitch;
};
