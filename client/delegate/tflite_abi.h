// The layout of the structs that a TensorFlow Lite interpreter shares with a delegate. No
// distribution packages its headers. Structs that only the interpreter allocates end after the last
// member used here; those allocated here end in zeros, for the members that versions have added.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { TFL_OK = 0, TFL_ERROR = 1 } tfl_status;

enum {
    TFL_OMITTED_TENSOR = -1,
    TFL_ALLOCATION_CONSTANT = 1,
    TFL_QUANTIZATION_AFFINE = 1,
    TFL_BUILTIN_CUSTOM = 32,
    TFL_BUILTIN_DELEGATE = 51,
    TFL_BUILTIN_SHAPE = 77,
    TFL_ALLOW_DYNAMIC_TENSORS = 1,
    TFL_REQUIRE_PROPAGATED_SHAPES = 2,
};

struct tfl_ints {
    int size;
    int data[];
};

struct tfl_floats {
    int size;
    float data[];
};

struct tfl_affine_quantization {
    struct tfl_floats *scales;
    struct tfl_ints *zero_points;
    int32_t axis;
};

struct tfl_sparse_level {
    int format;
    int dense_size;
    struct tfl_ints *segments, *indices;
};

struct tfl_sparsity {
    struct tfl_ints *order, *block_map;
    struct tfl_sparse_level *levels;
    int level_count;
};

// These come in an array, so the size matters too.
struct tfl_tensor {
    int type;
    void *data;
    struct tfl_ints *dims;
    float scale;
    int32_t zero_point;
    int allocation_type;
    size_t bytes;
    const void *allocation;
    const char *name;
    void *delegate;
    int buffer_handle;
    bool data_is_stale;
    bool is_variable;
    struct {
        int type;
        const struct tfl_affine_quantization *params;
    } quantization;
    const struct tfl_sparsity *sparsity;
    const struct tfl_ints *dims_signature;
};

struct tfl_node {
    struct tfl_ints *inputs;
    struct tfl_ints *outputs;
    struct tfl_ints *intermediates;
    struct tfl_ints *temporaries;
    void *user_data;
    const void *builtin_data;
    const void *custom_data;
    int custom_data_size;
};

struct tfl_context;

struct tfl_registration {
    void *(*init)(struct tfl_context *context, const char *buffer, size_t length);
    void (*free)(struct tfl_context *context, void *user_data);
    tfl_status (*prepare)(struct tfl_context *context, struct tfl_node *node);
    tfl_status (*invoke)(struct tfl_context *context, struct tfl_node *node);
    void *profiling_string;
    int32_t builtin_code;
    const char *custom_name;
    int version;
    void *registration_external;
    void *async_kernel;
    uint64_t inplace_operator;
    // This is passed by value. On these two, such an argument lies apart from the others. Elsewhere
    // the next ones follow it on the stack, so its size must be exactly the interpreter's.
#if defined(__x86_64__) || defined(__aarch64__)
    uint64_t later_members[16];
#endif
};

struct tfl_delegate {
    void *data;
    tfl_status (*prepare)(struct tfl_context *context, struct tfl_delegate *delegate);
    void *buffer_handle_functions[3];
    int64_t flags;
    uint64_t later_members[16];
};

// What a delegate kernel's `init` receives as its buffer.
struct tfl_delegate_params {
    struct tfl_delegate *delegate;
    struct tfl_ints *nodes;
    struct tfl_ints *inputs;
    struct tfl_ints *outputs;
};

struct tfl_context {
    size_t tensor_count;
    tfl_status (*get_execution_plan)(struct tfl_context *context, struct tfl_ints **plan);
    struct tfl_tensor *tensors;
    void *impl;
    // Takes over `dims`, which comes from malloc.
    tfl_status (*resize_tensor)(struct tfl_context *context, struct tfl_tensor *tensor,
                                struct tfl_ints *dims);
    void (*report_error)(struct tfl_context *context, const char *format, ...);
    void *add_tensors;
    tfl_status (*get_node)(struct tfl_context *context, int index, struct tfl_node **node,
                           struct tfl_registration **registration);
    tfl_status (*replace_nodes)(struct tfl_context *context, struct tfl_registration registration,
                                const struct tfl_ints *nodes, struct tfl_delegate *delegate);
};

struct tfl_delegate *tflite_plugin_create_delegate(const char *const *keys,
                                                   const char *const *values, size_t count,
                                                   void (*report_error)(const char *message));
void tflite_plugin_destroy_delegate(struct tfl_delegate *base);
