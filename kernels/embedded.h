// The kernel sources, embedded at build time with their includes expanded.
#pragma once

struct embedded_kernel {
    const char *path; // under kernels/
    const char *text;
};

// Up to a NULL path.
extern const struct embedded_kernel embedded_kernels[];
