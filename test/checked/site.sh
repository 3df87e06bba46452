#!/bin/sh
# addr2line turns the creation site of a report into the line that made the pool.
set -eu
. "${top_srcdir:?}/test/checked/tools.sh"

command -v addr2line >/dev/null || skip "there is no addr2line"
readelf -S "$subject" | grep -q debug_line ||
    skip "the tests are built without debugging information"

expect_report 'double destroy' env TARN_CHECK=1 "$subject" destroy_twice
site=$(sed -n 's/^  in pool "victim", created at \(.*+0x[0-9a-f]*\).*/\1/p' "$work/output")
line=$(grep -n 'the creation site' "$top_srcdir/test/checked/misuses.c" | cut -d: -f1)
addr2line -e "${site%+*}" "${site##*+}" | grep "misuses\.c:$line\b" || fail "$site is not line $line"
