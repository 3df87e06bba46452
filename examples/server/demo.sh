#!/bin/sh
# Usage: demo.sh TARN_INSPECT SERVER [OPTION]...
# Loads the example server on loopback with wrk, and looks into it meanwhile.
# It fails on any error or leaked descriptor.
set -eu

connections=1000
load_seconds=5
patience_tenths=100

tarn_inspect=$1
shift

scratch=$(mktemp -d)
server_pid=
wrk_pid=
trap 'kill $server_pid $wrk_pid 2>/dev/null || :; rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM

fail() {
    echo "demo: $*" >&2
    exit 1
}

eventually() {
    for _ in $(seq $patience_tenths); do
        if "$@"; then return 0; fi
        sleep 0.1
    done
    return 1
}

descriptors() {
    set -- "/proc/$server_pid/fd"/*
    echo $#
}

status_kib() {
    awk -v field="$1:" '$1 == field { print $2 }' "/proc/$server_pid/status"
}

fetch() {
    curl --silent --show-error --fail --noproxy '*' --max-time $load_seconds "$url$1"
}

descriptors_are_back() {
    [ "$(descriptors)" -le "$descriptors_before" ]
}

# shellcheck disable=SC3045 # dash, bash and busybox all have these options
ulimit -Sn "$(ulimit -Hn)"

"$@" --port 0 >"$scratch/server" &
server_pid=$!
eventually grep -qs '^listening on ' "$scratch/server" || fail "the server did not start"
url=$(sed -n 's/^listening on //p' "$scratch/server")
descriptors_before=$(descriptors)
kib_before=$(status_kib VmRSS)

echo "Loading $url with $connections connections for $load_seconds seconds."
wrk --threads 1 --connections $connections --duration $load_seconds "$url/" >"$scratch/wrk" &
wrk_pid=$!
sleep $((load_seconds / 2))
descriptors_loaded=$(descriptors)
printf '\n$ tarn-inspect %s\n' $server_pid
if ! "$tarn_inspect" $server_pid 2>"$scratch/notes"; then
    grep 'no permission' "$scratch/notes" || fail "tarn-inspect failed: $(cat "$scratch/notes")"
    printf '\nThe pool tree from the server itself, at /pools:\n'
    fetch /pools
else
    cat "$scratch/notes"
fi
printf '\nSome lines of /metrics:\n'
fetch /metrics | grep '^tarn_pool_held_bytes'
wait $wrk_pid || fail "wrk failed: $(cat "$scratch/wrk")"
wrk_pid=

eventually descriptors_are_back || :
descriptors_after=$(descriptors)
kib_after=$(status_kib VmRSS)
kib_peak=$(status_kib VmHWM)
kill $server_pid
wait $server_pid || fail "the server did not stop cleanly"
server_pid=

rate=$(awk '$1 == "Requests/sec:" { printf "%d", $2 }' "$scratch/wrk")
errors=$(awk '/Socket errors:/ { sum += $4 + $6 + $8 + $10 } /Non-2xx/ { sum += $NF }
              END { print sum + 0 }' "$scratch/wrk")
cat <<EOF

requests a second  $rate
errors             $errors
descriptors        $descriptors_before before, $descriptors_loaded under load, $descriptors_after after
resident memory    $kib_before KiB before, $kib_peak KiB at the peak, $kib_after KiB after
EOF

if [ "$errors" -ne 0 ] || [ "$rate" -eq 0 ]; then
    fail "requests failed: $(cat "$scratch/wrk")"
fi
[ $((descriptors_loaded - descriptors_before)) -ge $connections ] ||
    fail "fewer than $connections connections were open at once"
[ "$descriptors_after" -eq "$descriptors_before" ] || fail "the server leaked descriptors"
