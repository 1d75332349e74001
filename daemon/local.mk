# What the server and the worker share: everything from a graph's bytes to its plan.
noinst_LTLIBRARIES += daemon/libcore.la
daemon_libcore_la_LIBADD = proto/libproto.la -lm
daemon_libcore_la_LIBTOOLFLAGS = --tag=disable-shared
daemon_libcore_la_SOURCES = \
	daemon/base/files.c daemon/base/files.h \
	daemon/base/log.c daemon/base/log.h \
	daemon/base/pool.c daemon/base/pool.h \
	daemon/base/status.c daemon/base/status.h \
	daemon/base/table.h \
	daemon/base/text.c daemon/base/text.h \
	daemon/base/util.h \
	daemon/graph/decode.c daemon/graph/decode.h \
	daemon/graph/fuse.c daemon/graph/fuse.h \
	daemon/graph/graph.c daemon/graph/graph.h \
	daemon/graph/implied.c daemon/graph/implied.h \
	daemon/graph/lower.c \
	daemon/graph/memory.c daemon/graph/memory.h \
	daemon/graph/ports.c daemon/graph/ports.h \
	daemon/graph/tensors.c daemon/graph/tensors.h \
	daemon/graph/unpack.c daemon/graph/unpack.h \
	daemon/ops/detection/bbox_transform.c \
	daemon/ops/detection/box_nms_limit.c \
	daemon/ops/detection/common.c daemon/ops/detection/common.h \
	daemon/ops/detection/compute_all_anchors.c \
	daemon/ops/detection/detection_postprocess.c \
	daemon/ops/detection/generate_proposals.c \
	daemon/ops/detection/greedy.h \
	daemon/ops/detection/roi_align.c \
	daemon/ops/linear/conv2d.c daemon/ops/linear/conv2d.h \
	daemon/ops/linear/convolution.c daemon/ops/linear/convolution.h \
	daemon/ops/linear/depthwise.h \
	daemon/ops/linear/depthwise_conv2d.c \
	daemon/ops/linear/fully_connected.c \
	daemon/ops/linear/gemm.c daemon/ops/linear/gemm.h \
	daemon/ops/linear/gemm_lowp.c \
	daemon/ops/linear/layout.c daemon/ops/linear/layout.h \
	daemon/ops/linear/options.c daemon/ops/linear/options.h \
	daemon/ops/linear/quantize_down.c \
	daemon/ops/linear/separable.c daemon/ops/linear/separable.h \
	daemon/ops/linear/stage.c daemon/ops/linear/stage.h \
	daemon/ops/linear/weights.c daemon/ops/linear/weights.h \
	daemon/ops/op.h \
	daemon/ops/registry.c \
	daemon/ops/rules.c daemon/ops/rules.h \
	daemon/ops/tensor/arg_max.c \
	daemon/ops/tensor/binary.c daemon/ops/tensor/binary.h \
	daemon/ops/tensor/common.c daemon/ops/tensor/common.h \
	daemon/ops/tensor/concatenation.c \
	daemon/ops/tensor/convert.c \
	daemon/ops/tensor/gather.c daemon/ops/tensor/gather.h \
	daemon/ops/tensor/pad.c \
	daemon/ops/tensor/pool.c \
	daemon/ops/tensor/reshape.c \
	daemon/ops/tensor/resize.c \
	daemon/ops/tensor/softmax.c \
	daemon/ops/tensor/strided_slice.c \
	daemon/ops/tensor/transpose.c \
	daemon/ops/tensor/unary.c daemon/ops/tensor/unary.h \
	daemon/plan/device_info.h \
	daemon/plan/plan.c daemon/plan/plan.h \
	daemon/plan/tensor.c daemon/plan/tensor.h \
	daemon/targets/profiles.c daemon/targets/profiles.h \
	daemon/tflite/arrange.c \
	daemon/tflite/flatbuffer.c daemon/tflite/flatbuffer.h \
	daemon/tflite/flexbuffer.c daemon/tflite/flexbuffer.h \
	daemon/tflite/formats.c daemon/tflite/formats.h \
	daemon/tflite/importer.c daemon/tflite/importer.h \
	daemon/tflite/operators.c \
	daemon/tflite/schema.c daemon/tflite/schema.h \
	daemon/tflite/tensors.c \
	daemon/tflite/tflite.c daemon/tflite/tflite.h \
	kernels/embedded.h
nodist_daemon_libcore_la_SOURCES = kernels/embedded.c

EXTRA_PROGRAMS += tests/fuzz/graph tests/fuzz/tflite
FUZZERS += tests/fuzz/graph tests/fuzz/tflite
tests_fuzz_graph_SOURCES = tests/fuzz/graph.c tests/fuzz/mutate.c tests/fuzz/mutate.h
tests_fuzz_graph_LDADD = daemon/libcore.la
tests_fuzz_graph_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_tflite_SOURCES = tests/fuzz/tflite.c
tests_fuzz_tflite_LDADD = daemon/libcore.la
tests_fuzz_tflite_LDFLAGS = -fsanitize=fuzzer
