#!/bin/sh
# Real libraries, with their allocator hooks on a pool's objects.
. "$(dirname "$0")/clients.sh"

folder=$sources/test/objects/libraries
for pair in nghttp2:libnghttp2 expat:expat jansson:jansson zlib:zlib lua:lua5.4; do
    module=${pair#*:}
    if ! flags=$(pkg-config --cflags --libs "$module" 2>/dev/null); then
        echo "SKIP: $module, which pkg-config does not find"
        continue
    fi
    # shellcheck disable=SC2086 # flags are lists of words
    build_and_run "$module" ${CC:?} ${CFLAGS-} ${LDFLAGS-} "$folder/driver.c" \
        "$folder/${pair%:*}.c" $flags
done
exit $status
