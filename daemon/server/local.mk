daemon_libcore_la_SOURCES += daemon/base/log.c daemon/base/log.h daemon/base/text.c daemon/base/text.h
