#!/bin/sh
# Programs build with pkg-config alone against the installed tarn that it finds, and run.
# shellcheck disable=SC2086 # flags are lists of words
. "$(dirname "$0")/common.sh"

cp -R "$sources/examples/first.c" "$sources/examples/server" "$sources/test/install/client.cpp" \
    "$sources/test/install/CMakeLists.txt" .
libdir=$(pkg-config --variable=libdir tarn)

check_clients() {
    kind=$1
    shift
    cc -O2 first.c -o first "$@"
    ./first | diff "$sources/test/examples/first.expected" - || fail "the first program, $kind"
    cc -O2 server/*.c -o httpd "$@"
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

{ cmake -S . -B cmake && cmake --build cmake; } >log 2>&1 || fail "the CMake client: $(cat log)"
cmake/first | diff "$sources/test/examples/first.expected" - || fail "the CMake client's output"
echo "PASS: a CMake client"
