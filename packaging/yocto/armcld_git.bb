# UNTESTED: this recipe has not been built.
# It needs the meta-oe layer, and ARMCLD_GIT_URI and SRCREV:pn-armcld set in local.conf.
SUMMARY = "Daemon that shares an OpenCL device for quantized inference"
LICENSE = "MIT"
LIC_FILES_CHKSUM = "file://LICENSE;md5=fa66d8a0ede450dfde03e318f8e00a0f"

SRC_URI = "${ARMCLD_GIT_URI};branch=main"
S = "${WORKDIR}/git"

DEPENDS = "jansson libexif libinih libjpeg-turbo libpng libuv libyaml libzip nettle onnx-native \
           opencl-headers opencl-icd-loader protobuf-c protobuf-c-native stb systemd xxhash"

inherit autotools bash-completion features_check pkgconfig systemd useradd

REQUIRED_DISTRO_FEATURES = "systemd"
EXTRA_OECONF = "--disable-gstreamer --with-systemdsystemunitdir=${systemd_system_unitdir}"

SYSTEMD_SERVICE:${PN} = "armcld.socket"

USERADD_PACKAGES = "${PN}"
GROUPADD_PARAM:${PN} = "--system render"
USERADD_PARAM:${PN} = "--system --no-create-home --user-group --groups video,render armcld"

PACKAGES =+ "libarmcld ${PN}-tools ${PN}-delegate"
FILES:libarmcld = "${libdir}/libarmcld.so.*"
FILES:${PN}-tools = "${bindir}/armclctl"
FILES:${PN}-delegate = "${libdir}/libarmcld_delegate.so"
FILES:${PN}-dev += "${datadir}/armcld"
FILES:${PN} += "${systemd_system_unitdir} ${nonarch_libdir}/sysusers.d ${nonarch_libdir}/udev"
CONFFILES:${PN} = "${sysconfdir}/armcld.conf"
