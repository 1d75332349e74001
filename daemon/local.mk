# What the server and the worker share: everything from a graph's bytes to its plan.
noinst_LTLIBRARIES += daemon/libcore.la
daemon_libcore_la_CPPFLAGS = $(AM_CPPFLAGS) $(XXHASH_CFLAGS) $(METADATA_CFLAGS)
daemon_libcore_la_LIBADD = proto/libproto.la proto/libonnx.la $(XXHASH_LIBS) $(METADATA_LIBS) -lm
daemon_libcore_la_LIBTOOLFLAGS = --tag=disable-shared
daemon_libcore_la_SOURCES = \
	daemon/base/background.c daemon/base/background.h \
	daemon/base/files.c daemon/base/files.h \
	daemon/base/id_map.h \
	daemon/base/log.c daemon/base/log.h \
	daemon/base/pool.c daemon/base/pool.h \
	daemon/base/status.c daemon/base/status.h \
	daemon/base/text.c daemon/base/text.h \
	daemon/base/unpack.c daemon/base/unpack.h \
	daemon/base/util.h \
	daemon/graph/builder.c daemon/graph/builder.h \
	daemon/graph/edit.c daemon/graph/edit.h \
	daemon/graph/placement.c daemon/graph/placement.h \
	daemon/graph/graph.c daemon/graph/graph.h \
	daemon/graph/op.h \
	daemon/graph/tensor.c daemon/graph/tensor.h \
	daemon/import/input_shapes.c daemon/import/input_shapes.h \
	daemon/import/message/decode.c daemon/import/message/decode.h \
	daemon/import/message/implied.c daemon/import/message/implied.h \
	daemon/import/message/read.c daemon/import/message/read.h \
	daemon/import/message/write.c daemon/import/message/write.h \
	daemon/import/model_file.c daemon/import/model_file.h \
	daemon/import/onnx/activations.c \
	daemon/import/onnx/arithmetic.c \
	daemon/import/onnx/arrange.c \
	daemon/import/onnx/branches.c \
	daemon/import/onnx/constants.c daemon/import/onnx/constants.h \
	daemon/import/onnx/detection.c \
	daemon/import/onnx/entry.h \
	daemon/import/onnx/file.c daemon/import/onnx/file.h \
	daemon/import/onnx/indexing.c \
	daemon/import/onnx/layers.c \
	daemon/import/onnx/lengths.c daemon/import/onnx/lengths.h \
	daemon/import/onnx/moves.c \
	daemon/import/onnx/node.c daemon/import/onnx/node.h \
	daemon/import/onnx/normalization.c \
	daemon/import/onnx/obstacles.c \
	daemon/import/onnx/onnx.c daemon/import/onnx/onnx.h \
	daemon/import/onnx/operators.c daemon/import/onnx/operators.h \
	daemon/import/onnx/pooling.c \
	daemon/import/onnx/ports.c daemon/import/onnx/ports.h \
	daemon/import/onnx/quantized.c \
	daemon/import/onnx/reductions.c \
	daemon/import/onnx/resize.c \
	daemon/import/onnx/scope.c daemon/import/onnx/scope.h \
	daemon/import/onnx/shapes.c \
	daemon/import/onnx/steps.c daemon/import/onnx/steps.h \
	daemon/import/onnx/translations.h \
	daemon/import/onnx/value.h \
	daemon/import/onnx/walk.c \
	daemon/import/onnx/window.c daemon/import/onnx/window.h \
	daemon/import/options.h \
	daemon/import/outline.c daemon/import/outline.h \
	daemon/import/pipeline/detector.c daemon/import/pipeline/detector.h \
	daemon/import/pipeline/feed.c daemon/import/pipeline/feed.h \
	daemon/import/pipeline/label_text.c daemon/import/pipeline/label_text.h \
	daemon/import/pipeline/metadata.h \
	daemon/import/pipeline/metadata_reader.c daemon/import/pipeline/metadata_reader.h \
	daemon/import/pipeline/picture.c daemon/import/pipeline/picture.h \
	daemon/import/pipeline/pipeline.c daemon/import/pipeline/pipeline.h \
	daemon/import/pipeline/splice.c daemon/import/pipeline/splice.h \
	daemon/import/tflite/arrange.c \
	daemon/import/tflite/detection.c \
	daemon/import/tflite/elementwise.c \
	daemon/import/tflite/flatbuffer.c daemon/import/tflite/flatbuffer.h \
	daemon/import/tflite/flexbuffer.c daemon/import/tflite/flexbuffer.h \
	daemon/import/tflite/formats.c daemon/import/tflite/formats.h \
	daemon/import/tflite/importer.c daemon/import/tflite/importer.h \
	daemon/import/tflite/indexing.c \
	daemon/import/tflite/inputs.c daemon/import/tflite/inputs.h \
	daemon/import/tflite/layers.c \
	daemon/import/tflite/model.c daemon/import/tflite/model.h \
	daemon/import/tflite/operation.c daemon/import/tflite/operation.h \
	daemon/import/tflite/operators.c daemon/import/tflite/operators.h \
	daemon/import/tflite/outline.c \
	daemon/import/tflite/parameters.c daemon/import/tflite/parameters.h \
	daemon/import/tflite/reductions.c \
	daemon/import/tflite/refusal.c daemon/import/tflite/refusal.h \
	daemon/import/tflite/schema.c daemon/import/tflite/schema.h \
	daemon/import/tflite/shapes.c \
	daemon/import/tflite/slice.c \
	daemon/import/tflite/sparse.c daemon/import/tflite/sparse.h \
	daemon/import/tflite/tensors.c daemon/import/tflite/tensors.h \
	daemon/import/tflite/tflite.c daemon/import/tflite/tflite.h \
	daemon/import/tflite/translations.h \
	daemon/ops/camera/convert_frame.c \
	daemon/ops/camera/decode_yolo.c daemon/ops/camera/decode_yolo.h \
	daemon/ops/camera/pixels.c daemon/ops/camera/pixels.h \
	daemon/ops/camera/select_objects.c \
	daemon/ops/detection/bbox_transform.c \
	daemon/ops/detection/box_nms_limit.c \
	daemon/ops/detection/class_nms.c \
	daemon/ops/detection/common.c daemon/ops/detection/common.h \
	daemon/ops/detection/compute_all_anchors.c \
	daemon/ops/detection/detection_postprocess.c \
	daemon/ops/detection/generate_proposals.c \
	daemon/ops/detection/greedy.h \
	daemon/ops/detection/nms.c daemon/ops/detection/nms.h \
	daemon/ops/detection/non_max_suppression.c \
	daemon/ops/detection/roi_align.c \
	daemon/ops/linear/batch_matmul.c \
	daemon/ops/linear/conv2d.c daemon/ops/linear/conv2d.h \
	daemon/ops/linear/convolution.c daemon/ops/linear/convolution.h \
	daemon/ops/linear/depthwise_conv2d.c daemon/ops/linear/depthwise_conv2d.h \
	daemon/ops/linear/depthwise_mobile.c \
	daemon/ops/linear/depthwise_portable.c \
	daemon/ops/linear/depthwise_segments.c daemon/ops/linear/depthwise_segments.h \
	daemon/ops/linear/dots.h \
	daemon/ops/linear/filtered.c daemon/ops/linear/filtered.h \
	daemon/ops/linear/fully_connected.c daemon/ops/linear/fully_connected.h \
	daemon/ops/linear/fused_convolution.c daemon/ops/linear/fused_convolution.h \
	daemon/ops/linear/gemm.c daemon/ops/linear/gemm.h \
	daemon/ops/linear/gemm_dot.c daemon/ops/linear/gemm_dot.h \
	daemon/ops/linear/gemm_float.c \
	daemon/ops/linear/gemm_lowp.c \
	daemon/ops/linear/layout.c daemon/ops/linear/layout.h \
	daemon/ops/linear/options.c daemon/ops/linear/options.h \
	daemon/ops/linear/pooled.c daemon/ops/linear/pooled.h \
	daemon/ops/linear/quantize_down.c \
	daemon/ops/linear/separable.c daemon/ops/linear/separable.h \
	daemon/ops/linear/stage.c daemon/ops/linear/stage.h \
	daemon/ops/linear/transpose_conv2d.c \
	daemon/ops/linear/weights.c daemon/ops/linear/weights.h \
	daemon/ops/registry.c daemon/ops/registry.h \
	daemon/ops/rules.c daemon/ops/rules.h \
	daemon/ops/tensor/activations.c \
	daemon/ops/tensor/arg_max.c daemon/ops/tensor/arg_max.h \
	daemon/ops/tensor/binary.c daemon/ops/tensor/binary.h \
	daemon/ops/tensor/blocks.c \
	daemon/ops/tensor/byte_map.c daemon/ops/tensor/byte_map.h \
	daemon/ops/tensor/common.c daemon/ops/tensor/common.h \
	daemon/ops/tensor/concatenation.c daemon/ops/tensor/concatenation.h \
	daemon/ops/tensor/convert.c \
	daemon/ops/tensor/elementwise.c daemon/ops/tensor/elementwise.h \
	daemon/ops/tensor/even.c daemon/ops/tensor/even.h \
	daemon/ops/tensor/formula.c daemon/ops/tensor/formula.h \
	daemon/ops/tensor/functions.c \
	daemon/ops/tensor/gather.c daemon/ops/tensor/gather.h \
	daemon/ops/tensor/indexing.c \
	daemon/ops/tensor/l2_normalization.c \
	daemon/ops/tensor/logic.c \
	daemon/ops/tensor/moments.c daemon/ops/tensor/moments.h \
	daemon/ops/tensor/nonzero.c \
	daemon/ops/tensor/pad.c \
	daemon/ops/tensor/pool.c daemon/ops/tensor/pool.h \
	daemon/ops/tensor/reduce.c daemon/ops/tensor/reduce.h \
	daemon/ops/tensor/reshape.c \
	daemon/ops/tensor/resize.c daemon/ops/tensor/resize.h \
	daemon/ops/tensor/rows.c \
	daemon/ops/tensor/slices.c daemon/ops/tensor/slices.h \
	daemon/ops/tensor/softmax.c daemon/ops/tensor/softmax.h \
	daemon/ops/tensor/strided_slice.c \
	daemon/ops/tensor/tile.c \
	daemon/ops/tensor/top_k.c \
	daemon/ops/tensor/transpose.c \
	daemon/ops/tensor/unary.c daemon/ops/tensor/unary.h \
	daemon/passes/absorb_activation.c \
	daemon/passes/absorb_add.c \
	daemon/passes/absorb_blocks.c \
	daemon/passes/absorb_clamp.c \
	daemon/passes/absorb_epilogue.c \
	daemon/passes/absorb_filter.c \
	daemon/passes/absorb_map.c \
	daemon/passes/absorb_pad.c \
	daemon/passes/absorb_pooling.c \
	daemon/passes/absorb_rectifier.c \
	daemon/passes/absorb_signedness.c \
	daemon/passes/absorb_sum_map.c \
	daemon/passes/chain_separable.c \
	daemon/passes/compose.c daemon/passes/compose.h \
	daemon/passes/compose_formulas.c \
	daemon/passes/compose_maps.c \
	daemon/passes/cone.c daemon/passes/cone.h \
	daemon/passes/draft.c daemon/passes/draft.h \
	daemon/passes/drop_idle_transposes.c \
	daemon/passes/extend_separable.c \
	daemon/passes/fold.c daemon/passes/fold.h \
	daemon/passes/fold_scaling.c \
	daemon/passes/halve.c daemon/passes/halve.h \
	daemon/passes/hoist_map.c \
	daemon/passes/hoist_quantize.c \
	daemon/passes/integer_arithmetic.c \
	daemon/passes/integer_products.c \
	daemon/passes/merge.c daemon/passes/merge.h \
	daemon/passes/merge_repeats.c \
	daemon/passes/pair_moments.c \
	daemon/passes/pair_separable.c \
	daemon/passes/pass.h \
	daemon/passes/patterns.c daemon/passes/patterns.h \
	daemon/passes/planner.c daemon/passes/planner.h \
	daemon/passes/regroup.c daemon/passes/regroup.h \
	daemon/passes/rejoin_slices.c \
	daemon/passes/views.c daemon/passes/views.h \
	daemon/passes/simplify.c daemon/passes/simplify.h \
	daemon/passes/sink_dequantize.c \
	daemon/passes/sink_transposes.c \
	daemon/passes/tabulate.c \
	daemon/plan/choice.c daemon/plan/choice.h \
	daemon/plan/device_info.h \
	daemon/plan/lower.c daemon/plan/lower.h \
	daemon/plan/memory.c daemon/plan/memory.h \
	daemon/plan/plan.c daemon/plan/plan.h \
	daemon/plan/tuning.c daemon/plan/tuning.h \
	daemon/plan/variant.h \
	daemon/targets/features.c daemon/targets/features.h \
	daemon/targets/neon/depthwise.c \
	daemon/targets/neon/gemm.c \
	daemon/targets/nvidia/gemm.c \
	daemon/targets/nvidia/separable.c \
	daemon/targets/nvidia/separable_layers.c daemon/targets/nvidia/separable_layers.h \
	daemon/targets/profiles.c daemon/targets/profiles.h \
	daemon/targets/table.c daemon/targets/table.h \
	daemon/targets/x86/arg_max.c \
	daemon/targets/x86/blocks.c daemon/targets/x86/blocks.h \
	daemon/targets/x86/depthwise.c \
	daemon/targets/x86/gemm.c \
	daemon/targets/x86/gemm_words.c \
	daemon/targets/x86/layout.c \
	daemon/targets/x86/look_up.c \
	daemon/targets/x86/max_pool.c \
	daemon/targets/x86/resize.c \
	daemon/targets/x86/softmax.c \
	kernels/embedded.h
nodist_daemon_libcore_la_SOURCES = kernels/embedded.c

EXTRA_PROGRAMS += tests/fuzz/graph tests/fuzz/onnx tests/fuzz/pipeline tests/fuzz/tflite
FUZZERS += tests/fuzz/graph tests/fuzz/onnx tests/fuzz/pipeline tests/fuzz/tflite
tests_fuzz_graph_SOURCES = tests/fuzz/graph.c tests/fuzz/mutate.c tests/fuzz/mutate.h
tests_fuzz_graph_LDADD = daemon/libcore.la
tests_fuzz_graph_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_onnx_SOURCES = tests/fuzz/onnx.c tests/fuzz/mutate.c tests/fuzz/plan_model.c
tests_fuzz_onnx_LDADD = daemon/libcore.la
tests_fuzz_onnx_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_pipeline_LDADD = daemon/libcore.la
tests_fuzz_pipeline_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_tflite_SOURCES = tests/fuzz/tflite.c tests/fuzz/plan_model.c tests/fuzz/plan_model.h
tests_fuzz_tflite_LDADD = daemon/libcore.la
tests_fuzz_tflite_LDFLAGS = -fsanitize=fuzzer
