# shellcheck shell=bash
# Tools from PyPI and conda-forge, pinned, in environments outside the checkout.

tools=${ARMCLD_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/armcld-ci}

# need_venv NAME REQUIREMENT...: makes $tools/NAME, anew whenever the requirements change.
need_venv() {
    local venv=$tools/$1
    shift
    [ "$(cat "$venv/requirements" 2>/dev/null)" != "$*" ] || return 0
    need_packages python3-venv
    echo "Installing into $venv: $*"
    /usr/bin/python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --no-compile "$@"
    echo "$*" >"$venv/requirements"
}

# need_conda NAME PACKAGE...: the same, from conda-forge.
need_conda() {
    local prefix=$tools/$1
    shift
    [ "$(cat "$prefix/requirements" 2>/dev/null)" != "$*" ] || return 0
    command -v micromamba >/dev/null || die "$1 comes from conda-forge: put micromamba on PATH"
    echo "Installing into $prefix: $*"
    rm -rf "$prefix"
    micromamba create --quiet --yes --no-pyc --prefix "$prefix" --channel conda-forge "$@"
    echo "$*" >"$prefix/requirements"
}

# use_pocl VERSION: makes that PoCL the only OpenCL driver of the commands that follow.
use_pocl() {
    local prefix=$tools/pocl-$1
    need_conda "pocl-$1" "pocl-cpu=$1"
    export OCL_ICD_VENDORS=$prefix/etc/OpenCL/vendors
    build/daemon/armcld --list-devices | grep -F "driver $1" || die "PoCL $1 does not load"
}

# test_on_pocl VERSION [FILTER]: the tests that a driver's compiler can break. From the top of the tree.
test_on_pocl() {
    need_packages python3-pytest python3-numpy python3-protobuf
    use_pocl "$1"
    /usr/bin/python3 -m pytest tests/integration/test_{conformance,differential,models}.py \
        -k "not guard_bytes${2:+ and $2}"
}
