# Sourced by each check: a scratch folder, servers that stop with the script, and the comparison of scores.
set -euo pipefail

CHECKS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
SCRATCH=$(mktemp -d)
RUN=(run quick --offline --datasets "${DATASETS:-monks-1,iris}" --splits 2)
PATH=$PATH:/usr/sbin
servers=()
cd "$SCRATCH"

stop_servers() {
    local status=$? pid
    for pid in "${servers[@]}"; do
        kill "$pid" 2>/dev/null && wait "$pid" || true
    done
    if ((status == 0)); then rm -rf "$SCRATCH"; else echo "The logs are in $SCRATCH" >&2; fi
}
trap stop_servers EXIT

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# serve NAME COMMAND...: runs until the script ends. The last one started is the first to be stopped.
serve() {
    "${@:2}" >"$1.log" 2>&1 &
    servers=($! "${servers[@]}")
}

# eventually COMMAND...
eventually() {
    local deadline=$((SECONDS + 120))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || fail "gave up waiting for: $*"
        sleep 0.2
    done
}

free_port() {
    python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

listening() {
    (exec 3<>"/dev/tcp/127.0.0.1/$1")
}

# use_moto_at HOST PORT
use_moto_at() {
    unset "${!AWS_@}" # none of your own settings may take part
    export AWS_ENDPOINT_URL=http://$1:$2 AWS_ACCESS_KEY_ID=dummy AWS_SECRET_ACCESS_KEY=dummy
    export AWS_DEFAULT_REGION=us-east-1 AWS_EC2_METADATA_DISABLED=true
    export AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null no_proxy=$1
}

# run_into NAME FLAGS...: with a cache of its own, unless the flags name one.
run_into() {
    DMCKP_CACHE=$SCRATCH/$1-cache dmckp "${RUN[@]}" --out "$1" "${@:2}" >"$1.log" 2>&1 ||
        { tail -n 20 "$1.log" >&2; fail "the run $1"; }
}

# same_scores NAME: as those of a run without Dask.
same_scores() {
    [[ -d reference ]] || run_into reference --workers 0
    python "$CHECKS/same_scores.py" reference "$1"
}
