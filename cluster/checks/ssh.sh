#!/usr/bin/env bash
# The ssh profile against an sshd on loopback, with keys and configuration of its own. Needs sshd and pgrep.
source "$(dirname "$0")/common.sh"

port=$(free_port)
ssh-keygen -q -t ed25519 -N "" -f host_key
ssh-keygen -q -t ed25519 -N "" -f user_key
echo "[127.0.0.1]:$port $(cat host_key.pub)" >known_hosts
mkdir remote
cat >sshd_config <<END
ListenAddress 127.0.0.1:$port
HostKey $SCRATCH/host_key
AuthorizedKeysFile $SCRATCH/user_key.pub
AuthenticationMethods publickey
PidFile none
PermitUserRC no
StrictModes no
SetEnv TMPDIR=$SCRATCH/remote
END
cat >ssh_config <<END
Host one two
HostName 127.0.0.1
Port $port
IdentityFile $SCRATCH/user_key
IdentityAgent none
UserKnownHostsFile $SCRATCH/known_hosts
END
cat >ssh.toml <<END
kind = "ssh"
hosts = ["one", "two"]
memory = "1GiB"
ssh_config = "ssh_config"
END
((EUID)) || mkdir -p /run/sshd # root's sshd insists on this
serve sshd "$(command -v sshd)" -D -e -f "$SCRATCH/sshd_config"
eventually listening "$port"

workers_are_up() { (($(pgrep -cf -- "--tls-key $SCRATCH/remote") >= 2)); }
nothing_is_left() { ! pgrep -f -- "--tls-key $SCRATCH/remote" && ! compgen -G "remote/*/tls.pem"; }

run_into ssh --cluster ssh.toml
nothing_is_left || fail "a worker or a key outlived the run"
same_scores ssh

dmckp "${RUN[@]}" --out killed --cache killed-cache --cluster ssh.toml >killed.log 2>&1 &
client=$!
eventually workers_are_up
kill -KILL $client
eventually nothing_is_left
echo "ok: a killed client leaves no worker and no key"

echo 'python = "/no/such/python"' >>ssh.toml
(run_into refused --cluster ssh.toml) 2>/dev/null && fail "a host without Python was accepted"
grep -q "one cannot run dmckp" refused.log || fail "a host without Python was not reported"
echo "ok: a host without Python is reported"
