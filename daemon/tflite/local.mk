noinst_LTLIBRARIES += daemon/libtflite.la
daemon_libtflite_la_LIBTOOLFLAGS = --tag=disable-shared
daemon_libtflite_la_SOURCES = \
	daemon/tflite/arrange.c \
	daemon/tflite/flatbuffer.c daemon/tflite/flatbuffer.h \
	daemon/tflite/flexbuffer.c daemon/tflite/flexbuffer.h \
	daemon/tflite/formats.c daemon/tflite/formats.h \
	daemon/tflite/importer.c daemon/tflite/importer.h \
	daemon/tflite/operators.c \
	daemon/tflite/schema.c daemon/tflite/schema.h \
	daemon/tflite/tensors.c \
	daemon/tflite/tflite.c daemon/tflite/tflite.h

EXTRA_PROGRAMS += tests/fuzz/tflite
FUZZERS += tests/fuzz/tflite
tests_fuzz_tflite_SOURCES = tests/fuzz/tflite.c
tests_fuzz_tflite_LDADD = daemon/libtflite.la daemon/libcore.la
tests_fuzz_tflite_LDFLAGS = -fsanitize=fuzzer
