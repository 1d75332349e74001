/* libarmcld, the client library of the armcld inference daemon.
 *
 * Errors. A function that returns armcld_error gives ARMCLD_OK or a code, and then
 * armcld_last_error() has the message. The library never prints, exits, starts a thread or touches
 * signal handlers.
 *
 * Threads. A client, with the models, runs and regions made from it, may be used by one thread at
 * a time; so may a graph. Different clients and graphs are independent. A client belongs to the
 * process that connected. In a forked child its calls fail with ARMCLD_ERROR_CONNECTION, and
 * freeing it or its objects there does not affect the parent.
 *
 * Lifetimes. Objects may be freed in any order, and freeing NULL does nothing. Arguments are copied
 * unless a comment says otherwise. A returned pointer to const lives as long as its owner.
 *
 * Shapes are outermost first. Tensor bytes are row-major and little-endian.
 */
#ifndef ARMCLD_H
#define ARMCLD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct armcld_client armcld_client; /* a connection */
typedef struct armcld_graph armcld_graph;   /* a description of work; needs no connection */
typedef struct armcld_node armcld_node;     /* an operator in a graph */
typedef struct armcld_tensor armcld_tensor; /* owned by a graph, a model or a run */
typedef struct armcld_model armcld_model;   /* a graph that the daemon has accepted */
typedef struct armcld_run armcld_run;       /* inputs and outputs for a model; reusable */
typedef struct armcld_region armcld_region; /* memory shared with the daemon */
typedef struct armcld_status armcld_status; /* a snapshot of the daemon's state */
typedef struct armcld_tuning armcld_tuning; /* what tuning a model found */

/* ---------------------------------------------------------------- errors */

/* Later daemons may send codes that are not listed here. */
typedef enum armcld_error {
    ARMCLD_OK = 0,
    ARMCLD_ERROR_DTYPE = 1,
    ARMCLD_ERROR_CHANNELS = 2,
    ARMCLD_ERROR_BIAS_SHAPE = 3,
    ARMCLD_ERROR_INPUT_SHAPE = 4,
    ARMCLD_ERROR_OUTPUT_SHAPE = 5,
    ARMCLD_ERROR_KERNEL_EXTENT = 6,
    ARMCLD_ERROR_PARAM = 7,
    ARMCLD_ERROR_ACTIVATION = 8,
    ARMCLD_ERROR_RANK = 9,
    ARMCLD_ERROR_QUANTIZATION = 10,
    ARMCLD_ERROR_OVERFLOW = 11,
    ARMCLD_ERROR_GRAPH = 12,
    ARMCLD_ERROR_MODEL = 13,
    ARMCLD_ERROR_UNSUPPORTED = 14,
    ARMCLD_ERROR_LIMIT = 15,
    ARMCLD_ERROR_PROTOCOL = 16,
    ARMCLD_ERROR_UNKNOWN_HANDLE = 17,
    ARMCLD_ERROR_REGION = 18,
    ARMCLD_ERROR_PERMISSION = 19,
    ARMCLD_ERROR_OUT_OF_MEMORY = 20,
    ARMCLD_ERROR_DEVICE_LOST = 21, /* the model and the connection still work: run again */
    ARMCLD_ERROR_NO_DEVICE = 22,
    ARMCLD_ERROR_QUARANTINED = 23,
    ARMCLD_ERROR_DEADLINE = 24,
    ARMCLD_ERROR_CANCELLED = 25,
    ARMCLD_ERROR_SHUTTING_DOWN = 26,
    ARMCLD_ERROR_INTERNAL = 27,

    /* These arise in the library. */
    ARMCLD_ERROR_CONNECTION = 1000, /* no daemon, or it went away: connect and prepare again */
    ARMCLD_ERROR_TIMEOUT = 1001,    /* the connection still works */
    ARMCLD_ERROR_USAGE = 1002,      /* a wrong argument, or a call out of order */
    ARMCLD_ERROR_FILE = 1003,
    ARMCLD_ERROR_MAX_ENUM = 0x7fffffff
} armcld_error;

/* The message of this thread's latest failure. It is valid until the next one. */
const char *armcld_last_error(void);
/* Such as "input_shape". */
const char *armcld_error_name(armcld_error error);
const char *armcld_version(void);

/* ---------------------------------------------------------------- connections */

typedef enum armcld_priority {
    ARMCLD_PRIORITY_NORMAL = 0,
    ARMCLD_PRIORITY_HIGH = 1,
    ARMCLD_PRIORITY_LOW = 2
} armcld_priority;

#define ARMCLD_FOREVER (-1)

/* $ARMCLD_SOCKET, else /run/armcld/armcld.sock. */
const char *armcld_default_socket(void);

/* A NULL path means the default socket. Gives up after 30 seconds. */
armcld_error armcld_connect(const char *path, armcld_client **client);
/* The same, with a priority for the connection's runs and a timeout for connecting. */
armcld_error armcld_connect_with(const char *path, armcld_priority priority, int timeout_ms,
                                 armcld_client **client);
/* The same, with a name of up to 64 bytes that the status and the metrics show. */
armcld_error armcld_connect_named(const char *path, const char *name, armcld_priority priority,
                                  int timeout_ms, armcld_client **client);
/* The daemon frees all that the connection held. Its objects must still be freed here. */
void armcld_disconnect(armcld_client *client);

/* For blocking calls that take no timeout of their own. At first it is ARMCLD_FOREVER. */
void armcld_set_timeout(armcld_client *client, int timeout_ms);

/* Lets models and regions that are made from now on outlast a restart of the daemon. The next
 * request then connects anew, and a run's start prepares its model again and waits for that. */
void armcld_set_reconnect(armcld_client *client, bool enabled);

/* For event loops: poll armcld_fd() for armcld_events() (POLLIN, and POLLOUT while requests wait to
 * be sent), call armcld_process(), and take runs from armcld_next_finished() until it gives NULL.
 * Any call that waits may finish runs too, so take them and ask for the events before each poll.
 * None of these four blocks. When the connection fails, every started run finishes with that error.
 */
int armcld_fd(const armcld_client *client);
short armcld_events(const armcld_client *client);
armcld_error armcld_process(armcld_client *client);
/* In order of finishing, the runs whose end armcld_run_wait() has not yet reported. */
armcld_run *armcld_next_finished(armcld_client *client);

/* ---------------------------------------------------------------- tensors */

typedef enum armcld_dtype {
    ARMCLD_F32 = 1,
    ARMCLD_F16 = 2,
    ARMCLD_U8 = 3,
    ARMCLD_S8 = 4,
    ARMCLD_U16 = 5,
    ARMCLD_S16 = 6,
    ARMCLD_U32 = 7,
    ARMCLD_S32 = 8,
    ARMCLD_S64 = 9,
    ARMCLD_QASYMM8 = 10,
    ARMCLD_QASYMM8_SIGNED = 11,
    ARMCLD_QSYMM8_PER_CHANNEL = 12,
    ARMCLD_QSYMM16 = 13,
    ARMCLD_QASYMM16 = 14,
    ARMCLD_BOOL = 15
} armcld_dtype;

/* Such as "QASYMM8", and the bytes in one element. NULL and 0 for an unknown type. */
const char *armcld_dtype_name(armcld_dtype dtype);
size_t armcld_dtype_size(armcld_dtype dtype);

const char *armcld_tensor_name(const armcld_tensor *tensor);
armcld_dtype armcld_tensor_dtype(const armcld_tensor *tensor);
size_t armcld_tensor_rank(const armcld_tensor *tensor);
const int64_t *armcld_tensor_dims(const armcld_tensor *tensor);
size_t armcld_tensor_elements(const armcld_tensor *tensor);
size_t armcld_tensor_bytes(const armcld_tensor *tensor);
/* There may be no scale, one, or one for each index along the axis. */
size_t armcld_tensor_scale_count(const armcld_tensor *tensor);
const float *armcld_tensor_scales(const armcld_tensor *tensor);
int armcld_tensor_axis(const armcld_tensor *tensor);
int32_t armcld_tensor_zero_point(const armcld_tensor *tensor);
/* One dimension, usually the first, depends on the data. A model gives the largest, a run the true
 * one. */
bool armcld_tensor_has_variable_rows(const armcld_tensor *tensor);
/* For a model's input: whether the file leaves this size open. */
bool armcld_tensor_axis_is_open(const armcld_tensor *tensor, size_t axis);
/* The bytes of a constant or of a run's output, else NULL. */
const void *armcld_tensor_data(const armcld_tensor *tensor);

/* ---------------------------------------------------------------- graphs
 *
 * Building needs no error checks. The graph remembers its first failure, calls on a NULL graph,
 * node or tensor do nothing, and armcld_validate() and armcld_prepare() report the failure.
 */

typedef enum armcld_format {
    ARMCLD_FORMAT_GRAPH = 0, /* a serialized Graph message of armcld.proto */
    ARMCLD_FORMAT_MODEL = 1, /* a .tflite or an ONNX file, as its content says */
    ARMCLD_FORMAT_TFLITE = ARMCLD_FORMAT_MODEL
} armcld_format;

armcld_graph *armcld_graph_new(void);
/* These two give a finished graph: it takes options, but no tensors or nodes. An ONNX
 * model with external weights must come from a file, and they from its folder. The path "@NAME"
 * stands for a model of the daemon's configuration, unless there is such a file. */
armcld_graph *armcld_graph_from_bytes(armcld_format format, const void *bytes, size_t size);
armcld_graph *armcld_graph_from_file(armcld_format format, const char *path);
void armcld_graph_free(armcld_graph *graph);
/* The remembered failure, if any. */
armcld_error armcld_graph_error(const armcld_graph *graph);
/* The bytes that the daemon would be sent, valid until the graph is next used. */
armcld_error armcld_graph_serialize(armcld_graph *graph, const void **bytes, size_t *size);

/* Replaces the batch size of a model. */
void armcld_graph_set_batch_size(armcld_graph *graph, uint32_t batch_size);
/* Sets the open sizes of a model's input, which is given by its name or by its position. */
void armcld_graph_set_input_shape(armcld_graph *graph, const char *name, size_t rank,
                                  const int64_t *dims);
void armcld_graph_set_input_shape_at(armcld_graph *graph, size_t index, size_t rank,
                                     const int64_t *dims);
/* Asks for a kernel variant, named as in the status, wherever it fits. */
void armcld_graph_use_variant(armcld_graph *graph, const char *variant);
typedef enum armcld_precision {
    ARMCLD_PRECISION_F32 = 0,
    ARMCLD_PRECISION_F16 = 1
} armcld_precision;
/* F16 makes a float model quicker on a GPU, and less exact. Its ports keep their types. */
void armcld_graph_set_precision(armcld_graph *graph, armcld_precision precision);
/* Both are on at first, and neither changes an integer result. */
void armcld_graph_set_fusion(armcld_graph *graph, bool enabled);
void armcld_graph_set_memory_sharing(armcld_graph *graph, bool enabled);

/* In C, stands for the arguments `rank, dims`: ARMCLD_SHAPE(1, 224, 224, 3). */
#define ARMCLD_SHAPE(...)                                                                          \
    sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t), ((const int64_t[]){__VA_ARGS__})

/* A graph's inputs and outputs are numbered in the order of these calls. Names serve messages. */
armcld_tensor *armcld_graph_input(armcld_graph *graph, const char *name, armcld_dtype dtype,
                                  size_t rank, const int64_t *dims);
armcld_tensor *armcld_graph_output(armcld_graph *graph, const char *name, armcld_dtype dtype);
armcld_tensor *armcld_graph_constant(armcld_graph *graph, const char *name, armcld_dtype dtype,
                                     size_t rank, const int64_t *dims, const void *data,
                                     size_t size);
/* An intermediate tensor. Its shape, like an output's, follows from the node that writes it. */
armcld_tensor *armcld_graph_tensor(armcld_graph *graph, const char *name, armcld_dtype dtype);
/* Makes a tensor of any kind the graph's next output. */
void armcld_graph_mark_output(armcld_graph *graph, armcld_tensor *tensor);

/* These return their tensor. A shape set on a tensor that a node writes is checked. */
armcld_tensor *armcld_tensor_set_shape(armcld_tensor *tensor, size_t rank, const int64_t *dims);
armcld_tensor *armcld_tensor_set_quantization(armcld_tensor *tensor, float scale,
                                              int32_t zero_point);
armcld_tensor *armcld_tensor_set_zero_point(armcld_tensor *tensor, int32_t zero_point);
armcld_tensor *armcld_tensor_set_channel_scales(armcld_tensor *tensor, int axis, size_t count,
                                                const float *scales);

/* Any operator, role and parameter, by its name in the operator reference. */
armcld_node *armcld_graph_node(armcld_graph *graph, const char *op);
void armcld_node_set_name(armcld_node *node, const char *name);
/* A NULL tensor is an optional one left out. Add a role again where it takes a list. */
void armcld_node_add_input(armcld_node *node, const char *role, armcld_tensor *tensor);
void armcld_node_add_output(armcld_node *node, const char *role, armcld_tensor *tensor);
/* Each of these four fits any numeric parameter that can hold the values. Booleans are 0 and 1. */
void armcld_node_set_int(armcld_node *node, const char *param, int64_t value);
void armcld_node_set_ints(armcld_node *node, const char *param, size_t count,
                          const int64_t *values);
void armcld_node_set_float(armcld_node *node, const char *param, double value);
void armcld_node_set_floats(armcld_node *node, const char *param, size_t count,
                            const double *values);
/* A named value in any letter case, such as "activation", "relu6" or "padding", "same". */
void armcld_node_set_enum(armcld_node *node, const char *param, const char *value);

/* ---------------------------------------------------------------- operators
 *
 * Each adds a node: inputs first, then outputs, then the parameters that have no default. A bias,
 * and the batch_index and image_info of armcld_op_bbox_transform(), may be NULL.
 */

typedef enum armcld_layout { ARMCLD_NHWC = 0, ARMCLD_NCHW = 1 } armcld_layout;

typedef enum armcld_activation {
    ARMCLD_ACTIVATION_NONE = 0,
    ARMCLD_ACTIVATION_RELU = 1,
    ARMCLD_ACTIVATION_RELU1 = 2,
    ARMCLD_ACTIVATION_RELU6 = 3
} armcld_activation;

typedef enum armcld_padding_mode {
    ARMCLD_PADDING_EXPLICIT = 0,
    ARMCLD_PADDING_SAME = 1,
    ARMCLD_PADDING_VALID = 2
} armcld_padding_mode;

typedef enum armcld_output_stage {
    ARMCLD_STAGE_NONE = 0,
    ARMCLD_STAGE_FIXED_POINT = 1,
    ARMCLD_STAGE_FLOAT_HALF_EVEN = 2,
    ARMCLD_STAGE_INTEGER_SCALE = 3
} armcld_output_stage;

typedef enum armcld_convention { ARMCLD_CAFFE2 = 0, ARMCLD_NNAPI = 1 } armcld_convention;

/* Parameters that several operators share. */
void armcld_node_set_layout(armcld_node *node, armcld_layout layout);
void armcld_node_set_stride(armcld_node *node, double height, double width);
void armcld_node_set_dilation(armcld_node *node, int height, int width);
void armcld_node_set_padding(armcld_node *node, int top, int bottom, int left, int right);
void armcld_node_set_padding_mode(armcld_node *node, armcld_padding_mode mode);
void armcld_node_set_activation(armcld_node *node, armcld_activation activation);
void armcld_node_set_clamp(armcld_node *node, float min, float max);
void armcld_node_set_output_stage(armcld_node *node, armcld_output_stage stage);
void armcld_node_set_convention(armcld_node *node, armcld_convention convention);

armcld_node *armcld_op_depthwise_conv2d(armcld_graph *graph, armcld_tensor *input,
                                        armcld_tensor *weights, armcld_tensor *bias,
                                        armcld_tensor *output);
armcld_node *armcld_op_conv2d(armcld_graph *graph, armcld_tensor *input, armcld_tensor *weights,
                              armcld_tensor *bias, armcld_tensor *output);
armcld_node *armcld_op_fully_connected(armcld_graph *graph, armcld_tensor *input,
                                       armcld_tensor *weights, armcld_tensor *bias,
                                       armcld_tensor *output);
armcld_node *armcld_op_gemm_lowp(armcld_graph *graph, armcld_tensor *a, armcld_tensor *b,
                                 armcld_tensor *bias, armcld_tensor *output);
armcld_node *armcld_op_quantize_down(armcld_graph *graph, armcld_tensor *input, armcld_tensor *bias,
                                     armcld_tensor *output);

armcld_node *armcld_op_compute_all_anchors(armcld_graph *graph, armcld_tensor *anchors,
                                           armcld_tensor *all_anchors, int feature_height,
                                           int feature_width);
armcld_node *armcld_op_bbox_transform(armcld_graph *graph, armcld_tensor *boxes,
                                      armcld_tensor *deltas, armcld_tensor *batch_index,
                                      armcld_tensor *image_info, armcld_tensor *out_boxes);
armcld_node *armcld_op_generate_proposals(armcld_graph *graph, armcld_tensor *scores,
                                          armcld_tensor *deltas, armcld_tensor *anchors,
                                          armcld_tensor *image_info, armcld_tensor *out_scores,
                                          armcld_tensor *out_boxes, armcld_tensor *out_batch_index);
armcld_node *armcld_op_box_nms_limit(armcld_graph *graph, armcld_tensor *scores,
                                     armcld_tensor *boxes, armcld_tensor *batch_index,
                                     armcld_tensor *out_scores, armcld_tensor *out_boxes,
                                     armcld_tensor *out_classes, armcld_tensor *out_batch_index);
armcld_node *armcld_op_roi_align(armcld_graph *graph, armcld_tensor *input, armcld_tensor *boxes,
                                 armcld_tensor *batch_index, armcld_tensor *output, int height,
                                 int width);

armcld_node *armcld_op_strided_slice(armcld_graph *graph, armcld_tensor *input,
                                     armcld_tensor *output, size_t rank, const int64_t *begin,
                                     const int64_t *end, const int64_t *strides);
armcld_node *armcld_op_reshape(armcld_graph *graph, armcld_tensor *input, armcld_tensor *output,
                               size_t rank, const int64_t *dims);
armcld_node *armcld_op_concatenation(armcld_graph *graph, size_t count,
                                     armcld_tensor *const *inputs, armcld_tensor *output, int axis);
armcld_node *armcld_op_prelu(armcld_graph *graph, armcld_tensor *input, armcld_tensor *alpha,
                             armcld_tensor *output);
/* Any operator of one input, such as "softmax"; and "add", "sub" or "mul". */
armcld_node *armcld_op_unary(armcld_graph *graph, const char *op, armcld_tensor *input,
                             armcld_tensor *output);
armcld_node *armcld_op_binary(armcld_graph *graph, const char *op, armcld_tensor *a,
                              armcld_tensor *b, armcld_tensor *output);

/* ---------------------------------------------------------------- models */

/* Checks a graph without using the device. The model describes it and cannot be run. Pass NULL for
 * `model` if the verdict is enough. */
armcld_error armcld_validate(armcld_client *client, armcld_graph *graph, armcld_model **model);
/* The same, but a model file that is refused may give a model too, with the ports and operators
 * that the file states. There, a type that armcld lacks is 0. Free the model in either case. */
armcld_error armcld_describe(armcld_client *client, armcld_graph *graph, armcld_model **model);
/* Checks a graph, puts its constants on the device and builds its kernels. */
armcld_error armcld_prepare(armcld_client *client, armcld_graph *graph, armcld_model **model);
/* The same without blocking. The model is ready once armcld_model_wait() gives ARMCLD_OK. */
armcld_error armcld_prepare_start(armcld_client *client, armcld_graph *graph, armcld_model **model);
armcld_error armcld_model_wait(armcld_model *model, int timeout_ms);
/* The programs built from source so far, and how many need it. Both are 0 with a warm cache. */
void armcld_model_progress(const armcld_model *model, uint32_t *built, uint32_t *total);
/* The daemon keeps the model until its runs are freed too. */
void armcld_model_free(armcld_model *model);

/* Here and below, an index past the end gives NULL or 0. */
size_t armcld_model_input_count(const armcld_model *model);
size_t armcld_model_output_count(const armcld_model *model);
const armcld_tensor *armcld_model_input(const armcld_model *model, size_t index);
const armcld_tensor *armcld_model_output(const armcld_model *model, size_t index);
/* The kinds of operator in the model. `nodes`, unless NULL, receives how often one occurs. */
const char *armcld_model_operator(const armcld_model *model, size_t index, uint32_t *nodes);
/* These five are known only for a prepared model. */
const char *armcld_model_variant(const armcld_model *model, size_t index);
uint32_t armcld_model_programs(const armcld_model *model);
uint32_t armcld_model_dispatches(const armcld_model *model);
uint64_t armcld_model_device_bytes(const armcld_model *model);
bool armcld_model_is_tuned(const armcld_model *model);

/* Times the kernel variants on a prepared model, which can take minutes. Layers of the same shapes
 * then use the quickest, in any model. What the functions above say of this one does not change. */
armcld_error armcld_tune(armcld_model *model, armcld_tuning **tuning);
/* The same. `progress` is told how many trials are done; it must not use the client. */
typedef void (*armcld_progress)(void *context, uint32_t done, uint32_t total);
armcld_error armcld_tune_with_progress(armcld_model *model, armcld_progress progress, void *context,
                                       armcld_tuning **tuning);
void armcld_tuning_free(armcld_tuning *tuning);
/* Like armcld_status_number() and armcld_status_text(), for the Tuning message. */
uint64_t armcld_tuning_number(const armcld_tuning *tuning, const char *path);
const char *armcld_tuning_text(const armcld_tuning *tuning, const char *path);

/* ---------------------------------------------------------------- shared memory */

/* Zeroed, page-aligned memory through which tensors move without crossing the socket. */
armcld_error armcld_region_new(armcld_client *client, size_t size, armcld_region **region);
/* Shares all of a memfd that is sealed with F_SEAL_SHRINK, or of a dma-buf, which holds only inputs
 * and is mapped read-only. The descriptor stays the caller's. */
armcld_error armcld_region_from_fd(armcld_client *client, int fd, armcld_region **region);
void *armcld_region_data(const armcld_region *region);
size_t armcld_region_size(const armcld_region *region);
/* The memory stays until no run refers to it. */
void armcld_region_free(armcld_region *region);

/* ---------------------------------------------------------------- runs */

/* Make one for each inference that is in flight at a time. Its settings last from start to start,
 * and its inputs and outputs cannot be changed while it is in flight. */
armcld_error armcld_run_new(armcld_model *model, armcld_run **run);
/* Cancels the run if it is in flight; the daemon may still write its output regions for a while. */
void armcld_run_free(armcld_run *run);

/* Keeps the pointer. Each start copies the bytes before it returns. */
armcld_error armcld_run_set_input(armcld_run *run, size_t index, const void *data, size_t size);
/* The tensor lies at `offset` and takes the bytes that the model gives for it. Leave them alone
 * while the run is in flight. An output with no region (NULL) comes back through the socket. */
armcld_error armcld_run_set_input_region(armcld_run *run, size_t index, armcld_region *region,
                                         size_t offset);
armcld_error armcld_run_set_output_region(armcld_run *run, size_t index, armcld_region *region,
                                          size_t offset);
void armcld_run_set_priority(armcld_run *run, armcld_priority priority);
/* The run fails with ARMCLD_ERROR_DEADLINE if it cannot start this soon. 0 is no deadline. */
void armcld_run_set_deadline(armcld_run *run, uint64_t microseconds);
/* Asks for the time of each dispatch, at some cost in speed. */
void armcld_run_set_profiling(armcld_run *run, bool enabled);
void armcld_run_set_user_data(armcld_run *run, void *data);
void *armcld_run_user_data(const armcld_run *run);

/* Never blocks: what the socket cannot take now is sent by later waits or armcld_process(). */
armcld_error armcld_run_start(armcld_run *run);
/* The run's outcome, or ARMCLD_ERROR_TIMEOUT while it is still in flight. 0 does not block. */
armcld_error armcld_run_wait(armcld_run *run, int timeout_ms);
/* Starts, then waits for the client's timeout. */
armcld_error armcld_run_execute(armcld_run *run);
/* Does not block. The run then ends with ARMCLD_ERROR_CANCELLED, or as usual if it is too late. */
armcld_error armcld_run_cancel(armcld_run *run);

/* After a run has succeeded, and until it is started again or an output is bound; else NULL or 0.
 */
const armcld_tensor *armcld_run_output(const armcld_run *run, size_t index);
uint64_t armcld_run_queue_ns(const armcld_run *run);
uint64_t armcld_run_device_ns(const armcld_run *run);
/* One dispatch of a profiled run, or false past the last. */
bool armcld_run_dispatch(const armcld_run *run, size_t index, const char **node,
                         const char **kernel, uint64_t *device_ns);

/* ---------------------------------------------------------------- frames and objects
 *
 * These options are for a graph that is a model. The page on cameras lists them all.
 */

/* The model's first input becomes a frame's bytes, in a format such as "nv12", "yuyv" or "bgr". */
void armcld_graph_set_frame(armcld_graph *graph, const char *pixel_format, int width, int height);
/* Its outputs become objects. The detector is NULL to have it recognised, or such as "yolov8". */
void armcld_graph_find_objects(armcld_graph *graph, const char *detector);
/* Another model then classifies the best objects: those with the labels named, or else any. */
void armcld_graph_set_classifier(armcld_graph *graph, const armcld_graph *classifier);
void armcld_graph_classify_label(armcld_graph *graph, const char *label);
/* Any other option, such as "score_threshold", "strides", or "fit" with "letterbox". */
void armcld_graph_set_number(armcld_graph *graph, const char *option, double value);
void armcld_graph_set_numbers(armcld_graph *graph, const char *option, size_t count,
                              const double *values);
void armcld_graph_set_choice(armcld_graph *graph, const char *option, const char *value);

/* What a model file says of itself. The label of a class, or NULL past the last. */
const char *armcld_model_label(const armcld_model *model, size_t index);
/* False unless it says that a pixel goes in as (pixel - mean) / std. */
bool armcld_model_normalisation(const armcld_model *model, size_t channel, float *mean, float *std);
/* Such as "yolov8", or NULL. `classes`, unless NULL, receives their number, or 0 if unknown. */
const char *armcld_model_detector(const armcld_model *model, size_t *classes);

typedef struct armcld_object {
    float left, top, right, bottom; /* in the frame's pixels */
    float score;
    int32_t class_id;
    const char *label; /* NULL if the model has none */
    /* The classifier's best class. It is -1 for an object that was not classified. */
    int32_t kind;
    float kind_score;
    const char *kind_label;
} armcld_object;

/* A run's objects, best first, or false past the last. `size` is sizeof *object. */
bool armcld_run_object(const armcld_run *run, size_t index, armcld_object *object, size_t size);

/* ---------------------------------------------------------------- status */

armcld_error armcld_status_get(armcld_client *client, armcld_status **status);
/* First runs the known-answer test of every kernel variant. */
armcld_error armcld_self_test(armcld_client *client, armcld_status **status);
void armcld_status_free(armcld_status *status);

/* A path names a field of the Status message in armcld.proto, such as "device.name" or
 * "clients.0.runs". The number of a list is its length. An unknown path gives 0 or NULL. */
uint64_t armcld_status_number(const armcld_status *status, const char *path);
const char *armcld_status_text(const armcld_status *status, const char *path);
/* The whole message, serialized. */
const void *armcld_status_bytes(const armcld_status *status, size_t *size);

#ifdef __cplusplus
}
#endif

#endif
