// Why OpenCL does not use a GPU whose device node is there.
#pragma once

#include <sys/types.h>

struct diagnosis {
    char *cause; // for the caller to free; NULL if the node has gone
    const char *remedy;
};

struct diagnosis diagnose_gpu_node(const char *path, pid_t daemon);
