#!/usr/bin/env bash
# Several hosts on one machine: the client, a scheduler, an S3 server and four workers, each in a network namespace
# of its own, with TLS and no shared folder. Needs root, iproute2, openssl and moto_server; for latency, vde_switch
# and wirefilter.
source "$(dirname "$0")/common.sh"

NET=10.77.0 # on a bridge that leads nowhere else
HOSTS=(client scheduler store worker1 worker2 worker3 worker4)
on() { ip netns exec "dmckp-$$-$1" "${@:2}"; }
remove_hosts() {
    for host in switch "${HOSTS[@]}"; do ip netns delete "dmckp-$$-$host" 2>/dev/null || true; done
}
trap 'stop_servers; remove_hosts' EXIT

ip netns add "dmckp-$$-switch"
on switch ip link add bridge up type bridge
for k in "${!HOSTS[@]}"; do
    host=${HOSTS[k]}
    ip netns add "dmckp-$$-$host"
    on switch ip link add "$host" master bridge up type veth peer name eth0 netns "dmckp-$$-$host"
    on "$host" ip address add "$NET.$((k + 1))/24" dev eth0
    on "$host" ip link set eth0 up
    on "$host" ip link set lo up
done

# The client's link goes through a filter that delays both directions. Not every kernel has netem.
latency="no added latency"
if command -v vde_switch wirefilter >/dev/null; then
    on switch ip link add near up type bridge
    on switch ip link set client master near
    for tap in near bridge; do
        on switch ip tuntap add "tap-$tap" mode tap
        on switch ip link set "tap-$tap" master $tap up
    done
    mkfifo idle # both stop at the end of their input
    exec 9<>idle
    serve hub bash -c 'exec "$@" <&9' - ip netns exec "dmckp-$$-switch" vde_switch --hub --tap tap-near --sock "$SCRATCH/hub"
    eventually test -S hub/ctl
    serve filter bash -c 'exec "$@" <&9' - ip netns exec "dmckp-$$-switch" wirefilter -v "$SCRATCH/hub:tap://tap-bridge" -d 2
    latency="2 ms each way on the client's link"
fi
echo "${#HOSTS[@]} hosts, with $latency"

# serve_on HOST COMMAND...: there, the scratch folder is an empty disk of its own, with just the key on it.
serve_on() {
    serve "$1" ip netns exec "dmckp-$$-$1" bash -c \
        'key=$(cat dask.pem) && mount -t tmpfs disk "$0" && cd "$0" && echo "$key" >dask.pem && HOME=$0 TMPDIR=$0 exec "$@"' \
        "$SCRATCH" "${@:2}"
}

openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=dask -keyout dask.pem -out dask.pem 2>/dev/null
use_moto_at "$NET.3" 9000
export DASK_DISTRIBUTED__COMM__TLS__CA_FILE=dask.pem DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT=dask.pem
export DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL=15s DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP=15s
export DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT=10s
address=tls://$NET.2:8786
flags=(--tls-ca-file dask.pem --tls-cert dask.pem --tls-key dask.pem --no-dashboard --dashboard-address 127.0.0.1:0)
python -m dmckp.runtime.warm_up
serve_on store moto_server --host "$NET.3" --port 9000
serve_on scheduler dask scheduler --protocol tls --host "$NET.2" --port 8786 "${flags[@]}"
for k in 1 2 3 4; do
    serve_on worker$k dask worker "$address" --host "$NET.$((k + 3))" --no-nanny --nthreads 1 --memory-limit 1GiB "${flags[@]}"
done
for k in 1 2 3 4; do eventually grep -q "Registered to" worker$k.log; done
eventually on client python -c 'import s3fs; s3fs.S3FileSystem().mkdir("bucket")'
cluster=(--scheduler "$address" --cache s3://bucket/cubes --memory-limit 1GiB)

# cut_during WORKER COMMAND...: runs it on the client, and pulls that worker's cable once it has ended some tasks.
cut_during() {
    on client "${@:2}" >"cut-$1.log" 2>&1 &
    local client=$!
    on client python "$CHECKS/await_tasks.py" "$address" "$NET.$((${1#worker} + 3))"
    on switch ip link set "$1" down
    kill -0 $client || fail "the work ended before $1 was cut off"
    wait $client || { tail -n 20 "cut-$1.log" >&2; fail "the work without $1"; }
    eventually grep -q "Remove worker.*$NET.$((${1#worker} + 3))" scheduler.log
}

RUN=(run quick --offline --memory-limit 1GiB)
cut_during worker4 dmckp "${RUN[@]}" --out hosts "${cluster[@]}"
same_scores hosts

python "$CHECKS/../../benchmarks/rule_table.py" 60000 >table.csv
head -n 2001 table.csv >rows.csv
fit=(fit table.csv --target label --lam 0.5 --C 1 --offline)
cut_during worker3 dmckp "${fit[@]}" --out hosts.model "${cluster[@]}"
dmckp "${fit[@]}" --out reference.model --workers 0 --memory-limit 1GiB 2>reference-fit.log
on client dmckp predict hosts.model rows.csv --scores "${cluster[@]}" >hosts.csv 2>predict.log
dmckp predict reference.model rows.csv --scores --memory-limit 1GiB | cmp - hosts.csv || fail "the large fits differ"
echo "ok: a fit of 60,000 rows that lost a worker gives the scores of one process"
