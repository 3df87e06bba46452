#!/bin/sh
# LeakSanitizer alone counts pointers in live pools, and none in memory that was let go.
set -eu
. "${top_srcdir:?}/test/checked/tools.sh"
export LSAN_OPTIONS=symbolize=0

try_subject() {
    for setting in '' 1; do
        export TARN_CHECK=$setting
        for loss in $("$subject" list_losses); do
            expect_report '4321 byte(s) leaked' "$subject" "$loss"
        done
        expect_silence "$subject" hold_pointer
        expect_silence "$subject" work_out
    done
}

with_each_compiler leak try_subject
