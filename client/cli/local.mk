bin_PROGRAMS += client/armclctl
client_armclctl_SOURCES = \
	client/cli/array.c client/cli/array.h \
	client/cli/bench.c client/cli/bench.h \
	client/cli/classes.c client/cli/classes.h \
	client/cli/decode_jpeg.c \
	client/cli/decode_png.c \
	client/cli/demo.c \
	client/cli/demo_graph.c client/cli/demo_graph.h \
	client/cli/doctor.c \
	client/cli/gpu_node.c client/cli/gpu_node.h \
	client/cli/report.c \
	client/cli/file.c client/cli/file.h \
	client/cli/findings.c client/cli/findings.h \
	client/cli/frame_objects.c client/cli/frame_objects.h \
	client/cli/image.c client/cli/image.h \
	client/cli/infer.c \
	client/cli/inputs.c client/cli/inputs.h \
	client/cli/inspect.c \
	client/cli/label_file.c client/cli/label_file.h \
	client/cli/labels.c client/cli/labels.h \
	client/cli/main.c \
	client/cli/metrics.c \
	client/cli/models.c client/cli/models.h \
	client/cli/npy.c client/cli/npy.h \
	client/cli/objects.c client/cli/objects.h \
	client/cli/open_sizes.c client/cli/open_sizes.h \
	client/cli/options.c client/cli/options.h \
	client/cli/output.c client/cli/output.h \
	client/cli/photo.c client/cli/photo.h \
	client/cli/private_daemon.c client/cli/private_daemon.h \
	client/cli/problem.c client/cli/problem.h \
	client/cli/profile.c client/cli/profile.h \
	client/cli/progress.c client/cli/progress.h \
	client/cli/request.c client/cli/request.h \
	client/cli/request_file.c client/cli/request_file.h \
	client/cli/run.c \
	client/cli/segments.c client/cli/segments.h \
	client/cli/session.c client/cli/session.h \
	client/cli/status.c \
	client/cli/status_json.c client/cli/status_json.h \
	client/cli/stored_photo.c client/cli/stored_photo.h \
	client/cli/tensor_json.c client/cli/tensor_json.h \
	client/cli/text.c client/cli/text.h \
	client/cli/tune.c
client_armclctl_CPPFLAGS = $(AM_CPPFLAGS) $(JANSSON_CFLAGS) $(PHOTO_CFLAGS)
client_armclctl_LDADD = client/libarmcld.la proto/libproto.la \
	$(JANSSON_LIBS) $(PHOTO_LIBS) -lm

EXTRA_PROGRAMS += tests/fuzz/npy tests/fuzz/cli_text tests/fuzz/photo
FUZZERS += tests/fuzz/npy tests/fuzz/cli_text tests/fuzz/photo
cli_reader_sources = client/cli/array.c client/cli/file.c client/cli/npy.c client/cli/problem.c \
	client/cli/text.c
tests_fuzz_npy_SOURCES = tests/fuzz/npy.c $(cli_reader_sources)
tests_fuzz_npy_CPPFLAGS = $(AM_CPPFLAGS) $(JANSSON_CFLAGS)
tests_fuzz_npy_LDADD = client/libarmcld.la $(JANSSON_LIBS) -lm
tests_fuzz_npy_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_cli_text_SOURCES = tests/fuzz/cli_text.c $(cli_reader_sources) \
	client/cli/label_file.c client/cli/labels.c client/cli/request.c \
	client/cli/request_file.c client/cli/tensor_json.c
tests_fuzz_cli_text_CPPFLAGS = $(tests_fuzz_npy_CPPFLAGS)
tests_fuzz_cli_text_LDADD = $(tests_fuzz_npy_LDADD)
tests_fuzz_cli_text_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_photo_SOURCES = tests/fuzz/photo.c $(cli_reader_sources) \
	client/cli/decode_jpeg.c client/cli/decode_png.c client/cli/image.c client/cli/photo.c \
	client/cli/stored_photo.c
tests_fuzz_photo_CPPFLAGS = $(client_armclctl_CPPFLAGS) -DMAX_PIXELS=4194304
tests_fuzz_photo_LDADD = $(tests_fuzz_npy_LDADD) $(PHOTO_LIBS)
tests_fuzz_photo_LDFLAGS = -fsanitize=fuzzer
