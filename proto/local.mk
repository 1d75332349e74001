noinst_LTLIBRARIES += proto/libproto.la
proto_libproto_la_SOURCES = proto/clock.h proto/fields.h proto/frame.c proto/frame.h \
	proto/limits.h proto/vigil.c proto/vigil.h proto/wire.c proto/wire.h
nodist_proto_libproto_la_SOURCES = proto/armcld.pb-c.c proto/armcld.pb-c.h
proto_libproto_la_LIBADD = $(PROTOBUF_C_LIBS)
dist_pkgdata_DATA += proto/armcld.proto

# The private protocol stays out of the client library.
noinst_LTLIBRARIES += proto/libworker.la
proto_libworker_la_SOURCES = proto/rhythm.c proto/rhythm.h proto/worker_board.h
nodist_proto_libworker_la_SOURCES = proto/worker.pb-c.c proto/worker.pb-c.h
proto_libworker_la_LIBADD = -lm
proto_libworker_la_LIBTOOLFLAGS = --tag=disable-shared
EXTRA_DIST += proto/worker.proto

BUILT_SOURCES += proto/armcld.pb-c.h proto/worker.pb-c.h
CLEANFILES += proto/armcld.pb-c.c proto/armcld.pb-c.h proto/worker.pb-c.c proto/worker.pb-c.h

# ONNX's own schema, from the distribution.
noinst_LTLIBRARIES += proto/libonnx.la
nodist_proto_libonnx_la_SOURCES = onnx.pb-c.c onnx.pb-c.h
proto_libonnx_la_LIBTOOLFLAGS = --tag=disable-shared
BUILT_SOURCES += onnx.pb-c.h
CLEANFILES += onnx.pb-c.c onnx.pb-c.h

%.pb-c.c %.pb-c.h: $(ONNX_PROTO_DIR)/%.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(ONNX_PROTO_DIR) --c_out=. $<

%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(top_srcdir) --c_out=. $<

check_PROGRAMS += tests/unit/vigil
TESTS += tests/unit/vigil
tests_unit_vigil_LDADD = proto/libproto.la
