#!/bin/sh
# The first program prints what its comments promise.
set -eu
output=$("${top_builddir:?}/examples/first")
echo "$output" | diff "$(dirname "$0")/first.expected" -
