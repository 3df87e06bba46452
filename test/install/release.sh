#!/bin/sh
# Usage: release.sh ABSOLUTE_PATH_OF_TARBALL | GIT_URL
# Installs a release as its user would, removes its sources, and builds the clients against it.
. "$(dirname "$0")/common.sh"

mkdir source
case ${1:?name a tarball or a git URL} in
*.tar.gz) tar -xzf "$1" -C source --strip-components=1 ;;
*) git clone --quiet "$1" source && source/bootstrap ;;
esac

# Users need no Check.
(
    cd source
    mkdir "$scratch/modules"
    cp "$(pkg-config --variable=pcfiledir uuid)/uuid.pc" "$scratch/modules"
    PKG_CONFIG_LIBDIR=$scratch/modules ./configure --quiet --prefix="$scratch/prefix"
    run_make install >/dev/null
    ! run_make check 2>"$scratch/log" || fail "make check passed without Check"
    grep -q 'need the Check framework' "$scratch/log" || fail "make check does not ask for Check"
)
rm -rf source

[ -s prefix/share/man/man3/tarn_pool_create.3 ] || fail "the man pages were not installed"
PKG_CONFIG_PATH=$scratch/prefix/lib/pkgconfig sh "$sources/test/install/clients.sh"
