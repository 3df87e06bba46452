#!/bin/sh
# The installed headers compile without a warning: each alone, and in use, in every dialect.
# shellcheck disable=SC2086 # flags are lists of words
. "$(dirname "$0")/common.sh"

include=$(pkg-config --variable=includedir tarn)
strict="-O2 -I$include -Werror -Wall -Wextra -pedantic -Wconversion -Wsign-conversion -Wshadow
    -Wcast-qual -Wcast-align -Wundef -Wformat=2 -Wredundant-decls -Wmissing-declarations"

for compiler in gcc clang-22; do
    if ! command -v $compiler >/dev/null; then
        echo "SKIP: headers with $compiler, which is not installed"
        continue
    fi
    for standard in c99 c11 c17 c2x c++11 c++14 c++17 c++20 c++23; do
        case $standard in
        c++*) dialect="-x c++ -Wold-style-cast -Wzero-as-null-pointer-constant" ;;
        *) dialect="-x c -Wstrict-prototypes -Wmissing-prototypes -Wc++-compat" ;;
        esac
        $compiler -std=$standard $dialect $strict -c "$sources/test/install/inline_calls.c" ||
            fail "the headers as $standard with $compiler"
        case $standard in c99 | c++11) ;; *) continue ;; esac
        for header in "$include"/tarn/*.h; do
            echo "#include <tarn/${header##*/}>" |
                $compiler -std=$standard $dialect $strict -fsyntax-only - ||
                fail "$header alone as $standard with $compiler"
        done
    done
    echo "PASS: headers with $compiler"
done
