if GSTREAMER
gstplugindir = $(libdir)/gstreamer-1.0
gstplugin_LTLIBRARIES = client/gstreamer/libgstarmcld.la
client_gstreamer_libgstarmcld_la_SOURCES = \
	client/gstreamer/annotate.c client/gstreamer/annotate.h \
	client/gstreamer/detector.c client/gstreamer/detector.h \
	client/gstreamer/element.c \
	client/gstreamer/freshness.c client/gstreamer/freshness.h
client_gstreamer_libgstarmcld_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/client/lib \
	$(GSTREAMER_CFLAGS:-I%=-isystem %) $(STB_CFLAGS:-I%=-isystem %)
client_gstreamer_libgstarmcld_la_LIBADD = client/libarmcld.la $(GSTREAMER_LIBS) -lm
client_gstreamer_libgstarmcld_la_LDFLAGS = -module -shared -avoid-version \
	-export-symbols-regex '^gst_plugin_'

# Installing links it anew, against the installed library.
install_gstplugin = install-gstpluginLTLIBRARIES
$(install_gstplugin): install-libLTLIBRARIES
endif
