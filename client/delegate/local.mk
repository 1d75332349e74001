lib_LTLIBRARIES += client/libarmcld_delegate.la
client_libarmcld_delegate_la_SOURCES = \
	client/delegate/claim.c \
	client/delegate/connection.c \
	client/delegate/connection.h \
	client/delegate/delegate.c \
	client/delegate/delegate.h \
	client/delegate/flat_writer.c \
	client/delegate/flat_writer.h \
	client/delegate/options.c \
	client/delegate/options.h \
	client/delegate/partition.c \
	client/delegate/subgraph.c \
	client/delegate/subgraph.h \
	client/delegate/tflite_abi.h
client_libarmcld_delegate_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/client/lib
client_libarmcld_delegate_la_LIBADD = client/libarmcld.la
client_libarmcld_delegate_la_LDFLAGS = -module -shared -avoid-version \
	-export-symbols-regex '^tflite_plugin_'
