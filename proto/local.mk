noinst_LTLIBRARIES += proto/libproto.la
proto_libproto_la_SOURCES =
nodist_proto_libproto_la_SOURCES = proto/armcld.pb-c.c proto/armcld.pb-c.h
proto_libproto_la_LIBADD = $(PROTOBUF_C_LIBS)
dist_pkgdata_DATA += proto/armcld.proto
BUILT_SOURCES += proto/armcld.pb-c.h
CLEANFILES += proto/armcld.pb-c.c proto/armcld.pb-c.h

%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(top_srcdir) --c_out=. $<
