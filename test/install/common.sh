# shellcheck shell=sh
# Sourced by this folder's scripts. Sets $sources to the top of the source tree, and enters an empty
# folder that is removed at exit.
set -eu
export LC_ALL=C

# shellcheck disable=SC2034 # for the scripts
sources=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM
cd "$scratch"

fail() {
    echo "FAIL: $*" >&2
    exit 1
}

# Lists the functions that the given headers declare.
declared_functions() {
    sed -n -E 's/^TARN_(API|INLINE) [^(]*[ *](tarn_[a-z0-9_]+)\(.*/\2/p' "$@" | sort -u
}

run_make() {
    make --silent --jobs="$(nproc)" LIBTOOLFLAGS=--silent "$@"
}
