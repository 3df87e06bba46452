#!/bin/sh
# The libraries work with no linker option: in a program, a static program and a plugin.
# shellcheck disable=SC2086 # flags are lists of words
. "$(dirname "$0")/common.sh"

libraries=${top_builddir:?}/lib/.libs
[ -e "$libraries/libtarn.a" ] && [ -e "$libraries/libtarn.so" ] || exit 77
archive="$libraries/libtarn.a $UUID_LIBS -lm"

# Arguments: the output, a source file of this folder, and more for the compiler.
build() {
    output=$1 source=$2
    shift 2
    $CC $CFLAGS -I"$sources/include" -I"$sources/test" -o "$output" \
        "$sources/test/install/$source" "$@" $LDFLAGS -ldl -pthread -Wl,--fatal-warnings
}

has_unwinder() {
    echo '#include <execinfo.h>' | $CC $CFLAGS -E - >/dev/null 2>&1
}

check_settings() {
    TARN_LEAKS=1 ./leaker 2>log || fail "TARN_LEAKS, $1: $(cat log)"
    grep -q forgotten log || fail "TARN_LEAKS is ignored, $1"
    rm -f profile
    TARN_PROFILE=profile TARN_PROFILE_INTERVAL=4K ./leaker 2>log ||
        fail "TARN_PROFILE, $1: $(cat log)"
    grep -q '^heap profile: [1-9]' profile || fail "the profile is empty, $1"
    if has_unwinder; then
        grep -q '^[1-9].* @ 0x[0-9a-f]* 0x' profile || fail "the profile has no stack, $1"
    else
        grep -q 'TARN_PROFILE.*unwinder' log || fail "the profiler gives no reason, $1: $(cat log)"
    fi
}

build leaker leaker.c $archive -Wl,--gc-sections
check_settings "with libtarn.a"
build leaker leaker.c -static $archive
check_settings "in a static program"

build host host.c
build embedded.so plugin.c -shared -fPIC $archive
./host ./embedded.so || fail "a plugin that links libtarn.a"
build linked.so plugin.c -shared -fPIC -L"$libraries" -Wl,-rpath,"$libraries" -ltarn
./host ./linked.so || fail "a plugin that links libtarn.so"
