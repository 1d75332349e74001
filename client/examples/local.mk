noinst_PROGRAMS += client/examples/gemm client/examples/detector_head client/examples/objects
client_examples_gemm_CPPFLAGS = -I$(top_srcdir)/client/lib
client_examples_gemm_LDADD = client/libarmcld.la
client_examples_detector_head_CPPFLAGS = -I$(top_srcdir)/client/lib
client_examples_detector_head_LDADD = client/libarmcld.la
client_examples_objects_CPPFLAGS = -I$(top_srcdir)/client/lib
client_examples_objects_LDADD = client/libarmcld.la
EXTRA_DIST += client/examples/detector_head.json
