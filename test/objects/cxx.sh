#!/bin/sh
# <tarn/tarn.hpp> works with each C++ compiler that is installed.
. "$(dirname "$0")/clients.sh"

case "${CFLAGS-}" in *-fsanitize=*)
    echo "SKIP: the library is built for a sanitizer"
    exit $status
    ;;
esac

for compiler in g++ clang++-22; do
    if ! command -v $compiler >/dev/null; then
        echo "SKIP: $compiler, which is not installed"
        continue
    fi
    for standard in c++17 c++23; do
        build_and_run "$compiler, $standard" $compiler -std=$standard -O2 -Wall -Wextra -Werror \
            "$sources/test/objects/cxx.cpp"
    done
    $compiler -std=c++20 -fno-rtti -Wall -Wextra -Werror -fsyntax-only -I"$sources/include" \
        -x c++ "$sources/include/tarn/tarn.hpp" || fail "the header alone, with $compiler"
done
exit $status
