#!/bin/sh
# MemorySanitizer makes no false report on memory that tarn reuses. If tarn is compiled for it too,
# it reports the use of an allocation that was never written.
# shellcheck disable=SC2046,SC2086 # flags are lists of words
set -eu
. "${top_srcdir:?}/test/checked/tools.sh"

try_subject() {
    expect_silence "$subject" work_out
    $compile -o "$work/reuse" "$top_srcdir/test/checked/reuse.c" $link
    expect_silence "$work/reuse"
}

with_each_compiler memory try_subject

echo "With tarn compiled for it:"
compile="clang-22 -std=c23 -fsanitize=memory -pthread -D_GNU_SOURCE"
compile="$compile -I$top_srcdir/include -I$top_srcdir/lib"
cd "$work"
find "$top_srcdir/lib" -name apr -prune -o -name '*.c' -print0 |
    xargs -0 $compile $(pkg-config --cflags uuid) -r -nostdlib -fno-sanitize-link-runtime -o tarn.o
for program in checked/reuse install/workload; do
    $compile -o "${program#*/}" "$top_srcdir/test/$program.c" tarn.o $UUID_LIBS -ldl -lm
done
for setting in '' 1; do
    expect_silence env TARN_CHECK=$setting ./reuse
done
expect_silence ./workload
expect_report 'use-of-uninitialized-value' ./reuse unwritten
