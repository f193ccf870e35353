#!/usr/bin/env bash
# The slurm profile against a one-node SLURM on loopback. Needs root, slurmctld, slurmd, sbatch and munge.
source "$(dirname "$0")/common.sh"

export SLURM_CONF=$SCRATCH/slurm.conf
mkdir state spool
cat >slurm.conf <<END
ClusterName=check
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$SCRATCH/munge.sock
StateSaveLocation=$SCRATCH/state
SlurmdSpoolDir=$SCRATCH/spool
SlurmctldPidFile=$SCRATCH/slurmctld.pid
SlurmdPidFile=$SCRATCH/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES
END
mungekey -c -k munge.key
serve munged munged -F -f --key-file="$SCRATCH/munge.key" --socket="$SCRATCH/munge.sock" \
    --pid-file="$SCRATCH/munged.pid" --seed-file="$SCRATCH/munged.seed"
eventually test -S munge.sock
serve slurmctld slurmctld -D
serve slurmd slurmd -D -N localhost

node_is_idle() { [[ $(sinfo -h -o %t) == idle ]]; }
queue_is_empty() { [[ -z $(squeue -h) ]]; }
eventually node_is_idle

# profile NAME LINES...
profile() {
    printf '%s\n' 'kind = "slurm"' 'memory = "1GiB"' 'listen = "127.0.0.1"' 'patience = "2m"' \
        "folder = \"$1-jobs\"" "${@:2}" >"$1.toml"
}

profile batch "workers = 2"
sbatch --quiet --wait "$CHECKS/../client.slurm" "${RUN[@]}" --out batch --cache batch-cache --cluster batch.toml ||
    fail "the client's job"
grep -q "Registered to: *tls://" batch-jobs/*.err || fail "no worker joined over TLS"
compgen -G "batch-jobs/tls-*" && fail "a key outlived the run"
eventually queue_is_empty
same_scores batch

# The only worker is cancelled as soon as it joins, so the run can end only if its job is replaced.
profile cancelled "workers = 1"
run_into cancelled --cluster cancelled.toml &
client=$!
eventually grep -rq "Registered to" cancelled-jobs
scancel --name dmckp-worker
wait $client
(($(grep -l "Registered to" cancelled-jobs/*.err | wc -l) > 1)) || fail "the cancelled job was not replaced"
same_scores cancelled

profile expiring "workers = 1" 'walltime = "00:00:10"'
python "$CHECKS/outlive_a_job.py" expiring.toml
grep -q "worker-lifetime-reached" expiring-jobs/*.err || fail "no worker left before its wall time"

profile refused 'queue = "absent"'
(run_into refused --cluster refused.toml) 2>/dev/null && fail "an absent partition was accepted"
grep -q "sbatch refused.*invalid partition" refused.log || fail "an absent partition was not reported"
echo "ok: an absent partition is reported"
eventually queue_is_empty
