#!/bin/sh
# The libraries export what the headers declare, and nothing that could clash with a program.
. "$(dirname "$0")/common.sh"

shared=${top_builddir:?}/lib/.libs/libtarn.so
static=$top_builddir/lib/.libs/libtarn.a
[ -e "$shared" ] || exit 77

{
    declared_functions "$sources"/include/tarn/*.h "$sources"/include/tarn/inline/*.h
    echo tarn_object_inline_mask # the one variable
} | sort >declared
grep -qx tarn_alloc declared || fail "the headers' declarations were not found"

sed -n 's/^ *\(tarn_.*\);$/\1/p' "$sources/lib/libtarn.sym" | sort >listed
diff declared listed || fail "lib/libtarn.sym (>) differs from the headers (<)"

nm --dynamic --defined-only "$shared" |
    awk '$2 != "A" && $3 !~ /^tn_.*@@TARN_PRIVATE$/ { print $3 }' | sed 's/@@TARN_0$//' |
    sort >exported
diff declared exported || fail "libtarn.so's exports (>) differ from the headers (<)"

readelf --dynamic "$shared" >dynamic
grep -q NODELETE dynamic || fail "libtarn.so can be unloaded"
! grep libapr dynamic || fail "libtarn.so depends on APR"

# Names that begin with an underscore are the compiler's.
if [ -e "$static" ]; then
    nm --extern-only --defined-only "$static" >archived
    ! awk 'NF == 3 { print $3 }' archived | grep -v -E '^(tarn_|tn_|_)' ||
        fail "libtarn.a defines those names without a prefix"
fi
