lib_LTLIBRARIES += client/libarmcld.la
include_HEADERS += client/lib/armcld.h
client_libarmcld_la_SOURCES = \
	client/lib/client.c client/lib/client.h \
	client/lib/connect.c \
	client/lib/error.c client/lib/error.h \
	client/lib/external.c client/lib/external.h \
	client/lib/field.c client/lib/field.h \
	client/lib/graph.c client/lib/graph.h \
	client/lib/model.c client/lib/model.h \
	client/lib/node.c \
	client/lib/operators.c \
	client/lib/pipeline.c \
	client/lib/region.c \
	client/lib/run.c \
	client/lib/status.c \
	client/lib/tensor.c \
	client/lib/tuning.c
client_libarmcld_la_LIBADD = proto/libproto.la
# -version-info gives the soname libarmcld.so.1.
client_libarmcld_la_LDFLAGS = -version-info 2:0:1 \
	-Wl,--version-script=$(top_srcdir)/client/lib/armcld.map
EXTRA_client_libarmcld_la_DEPENDENCIES = client/lib/armcld.map

pkgconfig_DATA = client/armcld.pc
EXTRA_DIST += client/lib/armcld.map client/lib/armcld.pc.in
CLEANFILES += client/armcld.pc

client/armcld.pc: client/lib/armcld.pc.in Makefile
	$(AM_V_GEN)$(MKDIR_P) client && \
	sed -e 's|[@]prefix@|$(prefix)|' -e 's|[@]libdir@|$(libdir)|' \
	    -e 's|[@]includedir@|$(includedir)|' -e 's|[@]VERSION@|$(VERSION)|' $< >$@

# tests/integration/test_c_api.py runs it against a daemon.
noinst_PROGRAMS += tests/integration/c_api
tests_integration_c_api_LDADD = client/libarmcld.la

include client/examples/local.mk
