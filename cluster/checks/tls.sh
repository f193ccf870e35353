#!/usr/bin/env bash
# --scheduler against `dask scheduler` and `dask worker` processes with TLS. Needs openssl.
source "$(dirname "$0")/common.sh"

for name in ours other; do
    openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=dask -keyout $name.key -out $name.crt 2>/dev/null
done
tls=(--tls-ca-file ours.crt --tls-cert ours.crt --tls-key ours.key)
loopback=(--host 127.0.0.1 --dashboard-address 127.0.0.1:0)
port=$(free_port)
address=tls://127.0.0.1:$port
serve scheduler dask scheduler --protocol tls --port "$port" "${loopback[@]}" "${tls[@]}"
serve workers dask worker "$address" --nworkers 2 --nthreads 1 --memory-limit 1GiB "${loopback[@]}" "${tls[@]}"
eventually grep -q "Registered to" workers.log

export DASK_DISTRIBUTED__COMM__TLS__CA_FILE=ours.crt
export DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT=ours.crt DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY=ours.key
run_into tls --scheduler "$address"
same_scores tls

export DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT=other.crt DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY=other.key
(run_into refused --scheduler "$address") 2>/dev/null && fail "the wrong certificate was accepted"
grep -q "Cannot reach a Dask scheduler" refused.log || fail "the wrong certificate was not reported"
echo "ok: the wrong certificate is refused"
