# shellcheck shell=bash
# Debian roots for the release checks. They are kept under $work between runs.

work=${ARMCLD_RELEASE_DIR:-/var/tmp/armcld-release}
# Packages built on this machine must install in the roots, so the releases have to match.
suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)

# need_root NAME VARIANT ARCHITECTURES PACKAGE...
need_root() {
    local folder=$work/$1 variant=$2 architectures=$3 IFS=,
    local recipe="$suite,${*:2}"
    [ "$(cat "$folder.recipe" 2>/dev/null)" != "$recipe" ] || return 0
    need_packages mmdebstrap
    rm -rf --one-file-system "$folder" "$folder.recipe"
    mmdebstrap --quiet --skip=check/qemu --dpkgopt=force-unsafe-io --variant="$variant" \
        --architectures="$architectures" --include="${*:4}" "$suite" "$folder" \
        "deb ${DEBIAN_MIRROR:-http://deb.debian.org/debian} $suite main"
    echo "$recipe" >"$folder.recipe"
}

# fresh_folder NAME: prints the path of an empty folder.
fresh_folder() {
    rm -rf --one-file-system "${work:?}/$1"
    mkdir "$work/$1"
    echo "$work/$1"
}

# copy_root NAME: prints the path of a copy that a check may change.
copy_root() {
    local copy
    copy=$(fresh_folder "$1-copy")
    cp -a --reflink=auto "$work/$1/." "$copy"
    cp -L --remove-destination /etc/resolv.conf "$copy/etc/"
    echo "$copy"
}

# enter FOLDER COMMAND...: runs the command there. Its mounts and processes end with it.
enter() {
    mkdir -p "$1"/{dev,proc,sys}
    # shellcheck disable=SC2016
    unshare --mount --pid --fork --kill-child bash -ec '
        mount -t proc proc "$0/proc"
        mount --rbind /dev "$0/dev"
        mount --rbind /sys "$0/sys"
        exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root LANG=C.UTF-8 chroot "$0" "$@"' "$@"
}

# enter_emulating FOLDER COMMAND...: the same, where Arm programs run under qemu-user. The daemon
# starts its worker and PoCL starts a linker, so naming qemu on the command line is not enough.
# The handlers are registered in a user namespace (Linux 6.7), which leaves the host's alone.
enter_emulating() {
    need_packages qemu-user-static
    # shellcheck disable=SC2016
    unshare --map-root-user --mount bash -ec "$(declare -f enter)"'
        mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        for cpu in aarch64 arm; do
            cat "/usr/lib/binfmt.d/qemu-$cpu.conf" >/proc/sys/fs/binfmt_misc/register
        done
        enter "$@"' bash "$@"
}

# boot FOLDER UNIT: boots systemd there, and returns the unit's exit status.
boot() {
    need_packages systemd-container
    # The container's systemd takes over the cgroups it starts in, so it gets new ones.
    local tree groups=() status=0
    while read -r tree; do
        groups+=("$tree/armcld-check.$$")
    done < <(findmnt -rn -t cgroup2 -o TARGET; findmnt -rn -t cgroup -O name=systemd -o TARGET)
    mkdir "${groups[@]}"
    # shellcheck disable=SC2016
    timeout 1200 unshare --mount bash -ec '
        for group in "${@:2}"; do echo $$ >"$group/cgroup.procs"; done
        mount -t tmpfs tmpfs /run
        exec systemd-nspawn --quiet --register=no --keep-unit --private-network --link-journal=no \
            --resolv-conf=off --console=pipe --directory="$0" --boot "systemd.unit=$1"' \
        "$1" "$2" "${groups[@]}" </dev/null || status=$?
    find "${groups[@]}" -depth -type d -delete
    return "$status"
}
