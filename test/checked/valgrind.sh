#!/bin/sh
# Valgrind sees into pools, with no setting and no rebuild of tarn.
set -eu
. "${top_srcdir:?}/test/checked/tools.sh"

case "${CFLAGS-}" in *-fsanitize=*) skip "the library is built for a sanitizer" ;; esac
grep -q -e -DHAVE_VALGRIND_MEMCHECK_H "$top_builddir/Makefile" ||
    skip "the library is built without Valgrind's headers"

memcheck() {
    valgrind --quiet --error-exitcode=1 --leak-check=full --fair-sched=yes "$subject" "$1"
}

names=$("$subject" list_bad_accesses)
for name in $names write_freed_node; do
    expect_report 'Invalid \(read\|write\) of size 1' memcheck "$name"
done
expect_report 'depends on uninitialised value' memcheck depend_on_unset_memory
# A raw node is readable again once it reaches the page heap, and Memcheck then finds its pointers.
names=$("$subject" list_losses | grep -v '^lose_with_node$')
for name in $names; do
    expect_report '4,321 bytes in 1 blocks are definitely lost' memcheck "$name"
done
expect_silence memcheck hold_pointer
expect_silence memcheck work_out
export TARN_CHECK=1
expect_silence memcheck work_out
