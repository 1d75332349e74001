AC_INIT([armcld], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_CONFIG_HEADERS([config.h])

AC_PROG_CC
AC_PROG_AWK
AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT([disable-static])

PKG_CHECK_MODULES([OPENCL], [OpenCL])
PKG_CHECK_MODULES([LIBUV], [libuv >= 1.40])
PKG_CHECK_MODULES([PROTOBUF_C], [libprotobuf-c])
PKG_CHECK_MODULES([SYSTEMD], [libsystemd])
PKG_CHECK_MODULES([XXHASH], [libxxhash])
PKG_CHECK_MODULES([NETTLE], [nettle])
PKG_CHECK_MODULES([INIH], [inih])
PKG_CHECK_MODULES([METADATA], [libzip yaml-0.1])
PKG_CHECK_MODULES([JANSSON], [jansson])
PKG_CHECK_MODULES([STB], [stb])
PKG_CHECK_MODULES([PHOTO], [libjpeg >= 1.5 libpng >= 1.6.31 libexif])
PKG_INSTALLDIR

AC_ARG_ENABLE([gstreamer],
    [AS_HELP_STRING([--enable-gstreamer], [build the GStreamer plug-in @<:@if its headers are there@:>@])])
gstreamer_modules="gstreamer-video-1.0 >= 1.18 gstreamer-allocators-1.0"
AS_CASE([$enable_gstreamer],
    [yes], [PKG_CHECK_MODULES([GSTREAMER], [$gstreamer_modules])],
    [""], [PKG_CHECK_MODULES([GSTREAMER], [$gstreamer_modules], [enable_gstreamer=yes], [:])])
AM_CONDITIONAL([GSTREAMER], [test "$enable_gstreamer" = yes])

AC_CHECK_PROG([PROTOC_C], [protoc-c], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c is needed (protobuf-c-compiler)])])

AC_ARG_WITH([onnx-proto],
    [AS_HELP_STRING([--with-onnx-proto=DIR], [the folder of onnx.proto @<:@/usr/include/onnx@:>@])],
    [ONNX_PROTO_DIR=$withval], [ONNX_PROTO_DIR=/usr/include/onnx])
AS_IF([test -f "$ONNX_PROTO_DIR/onnx.proto"], [AC_SUBST([ONNX_PROTO_DIR])],
    [AC_MSG_ERROR([$ONNX_PROTO_DIR/onnx.proto is needed (libonnx-dev); see --with-onnx-proto])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

# Under the prefix by default, so that an install without root works.
AC_ARG_WITH([systemdsystemunitdir],
    [AS_HELP_STRING([--with-systemdsystemunitdir=DIR], [systemd units @<:@PREFIX/lib/systemd/system@:>@])])
AS_CASE([$with_systemdsystemunitdir],
    ["" | yes], [systemdsystemunitdir='${prefix}/lib/systemd/system'],
    [systemdsystemunitdir=$with_systemdsystemunitdir])
AC_SUBST([systemdsystemunitdir])
AM_CONDITIONAL([INSTALL_UNITS], [test "$systemdsystemunitdir" != no])
AC_SUBST([sysusersdir], ['${prefix}/lib/sysusers.d'])
AC_SUBST([udevrulesdir], ['${prefix}/lib/udev/rules.d'])
AC_SUBST([bashcompletiondir], ['${datadir}/bash-completion/completions'])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
