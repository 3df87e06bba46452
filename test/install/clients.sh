#!/bin/sh
# Programs build against the installed tarn that pkg-config finds, as the manual says, and run.
# shellcheck disable=SC2086 # flags are lists of words
. "$(dirname "$0")/common.sh"

cp -R "$sources/examples/first.c" "$sources/examples/server" "$sources/test/install/client.cpp" \
    "$sources/test/install/version.c" .
libdir=$(pkg-config --variable=libdir tarn)

check_clients() {
    kind=$1
    shift
    cc -O2 first.c -o first "$@"
    ./first | diff "$sources/test/examples/first.expected" - || fail "the first program, $kind"
    ${CC:-cc} -std=gnu23 -O2 server/*.c -o httpd "$@"
    SERVER=$PWD/httpd python3 -B "$sources/test/examples/server.py" -q Routes 2>log ||
        fail "the server, $kind: $(cat log)"
    c++ -std=c++11 client.cpp -o client "$@"
    [ "$(./client)" = C++11 ] || fail "the C++ client, $kind"
    echo "PASS: the first program, the server and a C++ client, $kind"
}

if [ -e "$libdir/libtarn.a" ]; then
    flags=$(pkg-config --static --cflags --libs tarn)
    check_clients static -static $flags
else
    echo "SKIP: static clients, since libtarn.a is not installed"
fi

export LD_LIBRARY_PATH="$libdir"
flags=$(pkg-config --cflags --libs tarn)
check_clients shared $flags
ldd first | grep -qF "$libdir/libtarn.so" || fail "the first program does not load $libdir's tarn"

cc version.c -o version $flags
version=$(pkg-config --modversion tarn)
[ "$(./version)" = "$version $version" ] || fail "tarn $version calls itself $(./version)"
echo "PASS: the version"

if [ ! -e "$libdir/libtarn.a" ]; then
    echo "SKIP: the manual's clients, since libtarn.a is not installed"
    exit
fi
manual=$sources/docs/reference.md

# Arguments: a build of first.c, and "shared" or "static".
check_first() {
    "$1" | diff "$sources/test/examples/first.expected" - || fail "the output of $1"
    if readelf --dynamic "$1" | grep -q 'NEEDED.*libtarn'; then kind=shared; else kind=static; fi
    [ $kind = "$2" ] || fail "$1 links the $kind library"
}

check_command() {
    command=$(sed -n "s/^| $1[^|]*| \`\(cc .*\)\` |\$/\1/p" "$manual")
    rm -f a.out
    sh -c "$command" || fail "the manual's command: $command"
    check_first ./a.out "$2"
}

check_command Shared shared
check_command 'tarn alone static' static
check_command 'All static' static
echo "PASS: the manual's commands"

manual_block() {
    sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p;}" "$manual"
}

manual_block meson >meson.build
{ meson setup meson && meson compile -C meson; } >log 2>&1 || fail "the Meson client: $(cat log)"
check_first meson/first shared
check_first meson/first-static static
echo "PASS: the manual's Meson client"

# The CMake package is used from a copy of the installed tree, and must not lead back.
mkdir moved
cp -R --parents "$libdir"/libtarn.* "$libdir/cmake/tarn" \
    "$(pkg-config --variable=includedir tarn)/tarn" moved
unset LD_LIBRARY_PATH

configure_cmake() {
    cmake -S . -B cmake -DCMAKE_PREFIX_PATH="$PWD/moved$libdir/cmake" \
        -DCMAKE_EXPORT_COMPILE_COMMANDS=ON >log 2>&1
}

manual_block cmake >CMakeLists.txt
{ configure_cmake && cmake --build cmake >log 2>&1; } ||
    fail "the CMake client: $(cat log)"
check_first cmake/first shared
check_first cmake/first-static static
grep -q -- "-isystem $PWD/moved/" cmake/compile_commands.json ||
    fail "the CMake package does not use its own headers"

finds() {
    { manual_block cmake && echo "find_package(tarn $* REQUIRED)"; } >CMakeLists.txt
    configure_cmake
}

finds || fail "CMake does not find tarn twice: $(cat log)"
finds "$version" EXACT || fail "CMake does not find tarn $version: $(cat log)"
finds 0.1...99 || fail "CMake does not find tarn in a range: $(cat log)"
! finds "$version.1" || fail "CMake takes tarn $version for a later one"
! finds "0.1...<$version" || fail "CMake finds tarn $version in a range without it"
echo "PASS: the manual's CMake client"
