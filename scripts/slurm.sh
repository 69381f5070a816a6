#!/bin/sh
# A one-node Slurm for trying `cyclestack sweep --slurm`. It listens on loopback alone, runs as the
# present user, and keeps its key, state and logs in DIR. Needs Debian's slurm-wlm and munge.
#
#   scripts/slurm.sh start DIR     then: export SLURM_CONF=DIR/slurm.conf
#   scripts/slurm.sh stop DIR
#
# SLURM_TEST_PORT is the first of its two ports.
set -eu
PATH=$PATH:/usr/sbin

fail() {
    echo "slurm.sh: $*" >&2
    exit 2
}

# Waits up to $1 seconds for a command to succeed.
within() {
    tries=$(($1 * 10))
    shift
    until "$@" >/dev/null 2>&1; do
        [ $((tries -= 1)) -gt 0 ] || return 1
        sleep 0.1
    done
}

# A number in an old pid file may belong to another process by now; ours name DIR in their arguments.
ours() { grep -qaF "$dir/" "/proc/$1/cmdline" 2>/dev/null; }
ended() { ! ours "$1"; }
running() { [ -s "$dir/$1.pid" ] && ours "$(cat "$dir/$1.pid")"; }
idle() { [ "$(sinfo --noheader --format=%T)" = idle ]; }
no_jobs() { [ -z "$(squeue --noheader)" ]; }

stop() {
    if running slurmctld; then
        scancel --user="$(id -un)" || true
        within 10 no_jobs || true
    fi
    for daemon in slurmd slurmctld munged; do
        running $daemon || continue
        pid=$(cat "$dir/$daemon.pid")
        kill "$pid"
        within 10 ended "$pid" || kill -9 "$pid"
    done
}

start() {
    ! running munged || fail "a Slurm is running in $dir; stop it first"
    host=$(hostname -s)
    # The daemons can listen either everywhere or on the address of the host's name.
    case $(getent ahostsv4 "$(hostname)") in
        127.*) ;;
        *) fail "the name $(hostname) is not a loopback address here, so Slurm would listen on the network" ;;
    esac
    port=${SLURM_TEST_PORT:-$((20000 + $$ % 5000 * 2))}
    mkdir -p "$dir/state" "$dir/spool"
    (umask 077 && head -c 128 /dev/urandom >"$dir/munge.key")
    cat >"$SLURM_CONF" <<EOF
ClusterName=cyclestack
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthType=auth/munge
CredType=cred/munge
AuthInfo=socket=$dir/munge.socket
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=$host NodeAddr=127.0.0.1 CPUs=$(nproc)
PartitionName=local Nodes=$host Default=YES State=UP
EOF
    trap 'tail -n 5 "$dir"/*.log >&2; stop' EXIT
    # Without --force, munged wants every folder above its socket open to all users, and DIR may be private.
    munged --force --socket="$dir/munge.socket" --key-file="$dir/munge.key" --seed-file="$dir/munge.seed" \
        --pid-file="$dir/munged.pid" --log-file="$dir/munged.log"
    slurmctld -c -f "$SLURM_CONF"
    slurmd -c -N "$host" -f "$SLURM_CONF"
    within 30 idle || fail "the node did not come up"
    trap - EXIT
    echo "export SLURM_CONF=$SLURM_CONF"
}

case $#:${1-} in
    2:start) mkdir -p "$2" ;;
    2:stop) ;;
    *) fail "usage: slurm.sh start|stop DIR" ;;
esac
dir=$(cd "$2" && pwd)
case $dir in
    *[!A-Za-z0-9/._-]*) fail "slurm.conf cannot name $dir; use letters, digits and ._- alone" ;;
esac
export SLURM_CONF="$dir/slurm.conf"
"$1"
