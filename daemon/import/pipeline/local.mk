# From a camera's frame to objects: the operators, and the graphs that join them to models.
KERNELS += \
	kernels/abi/camera.h \
	kernels/camera/frame.cl \
	kernels/camera/objects.cl \
	kernels/camera/view.h
daemon_libcore_la_CPPFLAGS += $(METADATA_CFLAGS)
daemon_libcore_la_LIBADD += $(METADATA_LIBS)
daemon_libcore_la_SOURCES += \
	daemon/import/pipeline/detector.c daemon/import/pipeline/detector.h \
	daemon/import/pipeline/feed.c daemon/import/pipeline/feed.h \
	daemon/import/pipeline/label_text.c daemon/import/pipeline/label_text.h \
	daemon/import/pipeline/metadata.h \
	daemon/import/pipeline/metadata_reader.c daemon/import/pipeline/metadata_reader.h \
	daemon/import/pipeline/picture.c daemon/import/pipeline/picture.h \
	daemon/import/pipeline/pipeline.c daemon/import/pipeline/pipeline.h \
	daemon/import/pipeline/splice.c daemon/import/pipeline/splice.h \
	daemon/ops/camera/convert_frame.c \
	daemon/ops/camera/decode_yolo.c daemon/ops/camera/decode_yolo.h \
	daemon/ops/camera/pixels.c daemon/ops/camera/pixels.h \
	daemon/ops/camera/select_objects.c

EXTRA_PROGRAMS += tests/fuzz/pipeline
FUZZERS += tests/fuzz/pipeline
tests_fuzz_pipeline_LDADD = daemon/libcore.la
tests_fuzz_pipeline_LDFLAGS = -fsanitize=fuzzer
