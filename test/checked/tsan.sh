#!/bin/sh
# ThreadSanitizer has nothing to say about hand-offs and trims, even if it cannot see into tarn.
set -eu
. "${top_srcdir:?}/test/checked/tools.sh"

try_subject() {
    expect_silence "$subject" work_out
    expect_silence env TARN_CHECK=1 "$subject" work_out
}

with_each_compiler thread try_subject
