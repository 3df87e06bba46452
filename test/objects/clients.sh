# shellcheck shell=sh
# Sourced by the scripts that build a program of their own on the library as it was built.
. "$(dirname "$0")/../install/common.sh"

libraries=${top_builddir:?}/lib/.libs
status=77
[ -e "$libraries/libtarn.so" ] || exit $status

# Arguments: a name, and a command that compiles. The program runs plainly and in checked mode.
build_and_run() {
    name=$1
    shift
    "$@" -I"$sources/include" -I"$sources/test" -o program \
        -L"$libraries" -Wl,-rpath,"$libraries" -ltarn || fail "$name does not build"
    for setting in 0 1; do
        TARN_CHECK=$setting ./program || fail "$name with TARN_CHECK=$setting"
    done
    echo "PASS: $name"
    status=0
}
