#!/bin/sh
# AddressSanitizer and LeakSanitizer see into pools, with no setting and no rebuild of tarn.
set -eu
. "${top_srcdir:?}/test/checked/tools.sh"
export ASAN_OPTIONS=symbolize=0

try_subject() {
    names=$("$subject" list_bad_accesses)
    for name in $names write_freed_node; do
        expect_report 'AddressSanitizer: use-after-poison' "$subject" "$name"
    done
    expect_report 'tarn: double destroy' "$subject" destroy_twice
    for loss in $("$subject" list_losses); do
        expect_report '4321 byte(s) leaked' "$subject" "$loss"
    done
    for setting in '' 0 1; do
        expect_silence env TARN_CHECK=$setting "$subject" work_out
        expect_silence env TARN_CHECK=$setting "$subject" hold_pointer
    done
    expect_silence env TARN_CHECK=0 "$subject" overrun_odd
}

with_each_compiler address try_subject
