#!/bin/sh
# Shared by the scripts that run test/checked/subject.c under a tool, on the library as it was built.
: "${top_srcdir:?}" "${top_builddir:?}"
unset TARN_CHECK
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
subject=$top_builddir/test/checked/subject

skip() {
    echo "SKIP: $1"
    exit 77
}

fail() {
    cat "$work/output"
    echo "FAIL: $1"
    exit 1
}

# Arguments: a compiler, and a sanitizer. Fails if that pair cannot make a program that runs here.
# Sets $subject, and $compile and $link for other programs.
build_subject() {
    echo 'int main(void) { return 0; }' >"$work/empty.c"
    $1 -std=gnu23 -fsanitize="$2" -o "$work/empty" "$work/empty.c" && "$work/empty" || return 1
    subject=$work/subject
    sources=$top_srcdir/test/checked
    compile="$1 -std=gnu23 -fsanitize=$2 -g -O1 -pthread -I$top_srcdir/include -I$top_srcdir/test"
    link="-L$top_builddir/lib/.libs -Wl,-rpath,$top_builddir/lib/.libs -ltarn"
    # shellcheck disable=SC2086 # flags are lists of words
    $compile -o "$subject" "$sources/subject.c" "$sources/losses.c" "$sources/misuses.c" \
        "$sources/workout.c" $link || exit 1
}

# Runs the function $2 on a subject from each compiler that has the sanitizer $1. A library that is
# itself sanitized goes only with its own compiler and sanitizers.
with_each_compiler() {
    [ -e "$top_builddir/lib/.libs/libtarn.so" ] || skip "there is no shared library"
    case "${CFLAGS-}" in
    *-fsanitize=*"$1"*) "$2" && return ;;
    *-fsanitize=*) skip "the library is built for another sanitizer" ;;
    esac
    tried=
    for compiler in gcc clang-22; do
        if build_subject "$compiler" "$1"; then
            echo "With $compiler:"
            "$2"
            tried=yes
        fi
    done
    [ -n "$tried" ] || skip "no compiler here has -fsanitize=$1"
}

expect_silence() {
    if ! "$@" >"$work/output" 2>&1 || [ -s "$work/output" ]; then
        fail "expected silence from: $*"
    fi
    echo "silent: $*"
}

# The command must fail, and say $1.
expect_report() {
    report=$1
    shift
    if "$@" >"$work/output" 2>&1 || ! grep -q -- "$report" "$work/output"; then
        fail "expected '$report' from: $*"
    fi
    echo "reported: $*"
}
