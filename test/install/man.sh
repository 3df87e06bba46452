#!/bin/sh
# Each public function has a man page that formats cleanly and gives its contract.
. "$(dirname "$0")/common.sh"

command -v groff >/dev/null || exit 77
pages=${top_builddir:?}/man

render() {
    (cd "$pages" && groff -man -ww -Tascii -P-cbou -rLL=1000n "man3/$1.3") >page 2>warnings
    [ ! -s warnings ] || fail "$1(3): $(cat warnings)"
}

expect() {
    grep -qF -- "$1" page || fail "the page lacks '$1'"
}

for function in $(declared_functions "$sources"/include/tarn/*.h); do
    render "$function"
    expect "$function("
    ! grep -E 'TARN_API|TARN_INLINE|__attribute__|/\*\*|`' page || fail "$function(3) shows markup"
done

render tarn
expect 'tarn_pool(3)'

render tarn_hpp
expect '#include <tarn/tarn.hpp>'
expect 'T *make(tarn_pool *pool, Args &&...arguments)'

render tarn_sprintf
expect 'char *tarn_sprintf(tarn_pool *pool, const char *format, ...);'
expect 'Failure: also whatever snprintf reports'

render tarn_pool_adopt_process
expect '} tarn_process_end;'
