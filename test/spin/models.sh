#!/bin/sh
# Searches every interleaving of each model. Whole, it must pass; without any one of the steps that
# it lists, it must break an assertion.
set -eu

if ! command -v spin >/dev/null; then
    echo "SKIP: there is no spin"
    exit 77
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "${top_srcdir:?}"/test/spin/*.pml "$work"
cd "$work"

search() {
    OMITTED=$1 ./pan -n -w20 >report
}

fail() {
    cat report
    echo "$*"
    exit 1
}

for model in gate.pml siblings.pml pins.pml; do
    spin -a "$model"
    cc -w -DSAFETY -DNOREDUCE -o pan pan.c
    search 0
    if ! grep -q 'errors: 0$' report || grep -q 'too small\|not completed' report; then
        OMITTED=0 ./pan -r || true
        fail "$model: the whole protocol fails"
    fi
    echo "$model: passes, with$(grep 'states, stored' report | tr -s ' ')"

    sed -n 's/^#define \(WITHOUT_[A-Z_]* [0-9]*\)$/\1/p' "$model" >omissions
    [ -s omissions ] || fail "$model: lists no step to omit"
    while read -r name number; do
        search "$number"
        grep -q '^pan:1: assertion violated' report || fail "$model: $name goes unnoticed"
        echo "$model: $name: $(sed -n 's/^pan:1: //p' report)"
    done <omissions
done
